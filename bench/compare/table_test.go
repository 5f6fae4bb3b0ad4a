package main

import (
	"errors"
	"slices"
	"testing"
)

func TestScoring(t *testing.T) {
	var scores table
	scores.add("oshmem4", parse([]byte("a warning\nreduce 10\nunmatched 1\n")), false)
	scores.add("ompi4", parse([]byte("reduce 40\nreduce 30\n")), false)
	scores.add(limit, parse([]byte("reduce 1\n")), false)
	scores.add(ours, parse([]byte("reduce 5\nreduce 4\nreduce/private 6\n")), true)
	scores.finish()
	if len(scores.Rows) != 2 || scores.row("reduce").Speedup != 10.0/5 || scores.row("reduce/private").Speedup != 30.0/6 {
		t.Errorf("got %+v and %+v", scores.row("reduce"), scores.row("reduce/private"))
	}
}

func TestFailedStartUpIsNotScored(t *testing.T) {
	crash := errors.New("signal: segmentation fault")
	if times := score("shmem_empty", nil, 5, crash); times != nil {
		t.Errorf("a crashed job scores %v", times)
	}
	if times := score("mpi_empty", nil, 5, nil); !slices.Equal(times, []timing{{"start_to_exit", 5}}) {
		t.Errorf("a whole job scores %v", times)
	}
	if times := score("shmem_peer", []byte("barrier 3\n"), 5, crash); !slices.Equal(times, []timing{{"barrier", 3}}) {
		t.Errorf("a workload that finished before a crash scores %v", times)
	}
}

func TestEveryPeerIsTimedFromStartToExit(t *testing.T) {
	for _, pes := range []int{2, 4096} {
		var timed []string
		for _, p := range (config{pes: pes, only: "start_to_exit", ompi5: "prefix"}).peers() {
			if len(p.programs) == 1 && score(p.programs[0], nil, 5, nil) != nil {
				timed = append(timed, p.name)
			}
		}
		if !slices.Equal(timed, []string{"oshmem4", "ompi4", "oshmem5", "ompi5", "mpich", "ours-c"}) {
			t.Errorf("with %d PEs, only %v are timed", pes, timed)
		}
	}
}

func TestOnlyBringsInCounterparts(t *testing.T) {
	if got := withCounterparts("sum/private/rewritten,barrier"); got != "sum/private/rewritten,barrier,sum/rewritten" {
		t.Errorf("got %q", got)
	}
}
