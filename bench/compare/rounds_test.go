package main

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
)

// stub is a job that notes its side's name, prints output and ends with err.
func stub(order *[]string, name string, a api, rows []*row, output string, err error) job {
	return job{side: side{name: name, api: a}, rows: rows, measure: func(context.Context) ([]timing, error) {
		*order = append(*order, name)
		return parse([]byte(output)), err
	}}
}

func TestRoundsRotateWithinGroups(t *testing.T) {
	var order []string
	jobs := func(names ...string) (all []job) {
		for _, name := range names {
			all = append(all, stub(&order, name, goAPI, nil, "", nil))
		}
		return all
	}
	err := (&table{Rounds: 3}).runRounds(t.Context(), [][]job{jobs("a", "b", "c"), nil, jobs("X", "Y")})
	if got := strings.Join(order, ""); err != nil || got != "abcXY"+"bcaYX"+"cabXY" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestOnlyAPeerMayFail(t *testing.T) {
	var order []string
	crash := errors.New("crash")
	rows, _ := choose("broadcast_1MiB/private,stream_64KiB")
	peer := stub(&order, "mpich", mpiAPI, rows, "a warning\nbroadcast_1MiB 30\nbroadcast_1MiB 40\n", crash)
	result := table{Rounds: 2, Rows: rows}
	err := result.runRounds(t.Context(), [][]job{{peer, stub(&order, ours, goAPI, rows, "broadcast_1MiB/private 6\n", nil)}})
	if err != nil || rows[0].Speedup != 5 || !slices.Equal(result.Failures, []string{"MPICH failed (crash) with no time for stream_64KiB."}) {
		t.Errorf("got %v, %+v and %q", err, rows[0], result.Failures)
	}
	if err := result.runRounds(t.Context(), [][]job{{stub(&order, oursC, shmemAPI, rows, "", crash)}}); !errors.Is(err, crash) {
		t.Errorf("our own crash gives %v", err)
	}
}

func TestFailedStartUpIsNotScored(t *testing.T) {
	if times := score(startToExit, nil, 5, errors.New("crash")); times != nil {
		t.Errorf("a crashed job scores %v", times)
	}
	if times := score(startToExit, nil, 5, nil); !slices.Equal(times, []timing{{"start_to_exit", 5}}) {
		t.Errorf("a whole job scores %v", times)
	}
}

func TestOnlySidesWithARowRun(t *testing.T) {
	const oversubscribed = 1 << 20
	for _, c := range []struct {
		pes        int
		only, want string
	}{
		{1, "put_8B/reaimed", "ours ours-c oshmem4 oshmem5"},
		{1, "put_8B/retargeted, put_1MiB/nbi", "ours ours-c oshmem4 oshmem5"},
		{1, "alltoall_64KiB/private/rewritten", "ours ompi4 ompi5 mpich"},
		{1, "write_new,histogram", "ours ompi4 ompi5 mpich ours-c oshmem4 oshmem5"},
		{1, "fetch_add/computing", "ours"},
		{oversubscribed, "barrier", "ours ours-c oshmem4 ompi4 oshmem5 ompi5"},
		{oversubscribed, "start_to_exit", "ours ours-c oshmem4 ompi4 oshmem5 ompi5 mpich"},
	} {
		rows, err := choose(c.only)
		var names []string
		for _, j := range slices.Concat(plan(config{pes: c.pes, ompi5: "prefix"}.sides(), rows)...) {
			names = append(names, j.name)
		}
		if got := strings.Join(names, " "); err != nil || got != c.want {
			t.Errorf("-n %d -only %s runs %q (%v), want %q", c.pes, c.only, got, err, c.want)
		}
	}
	if _, err := choose("barrier,barier"); err == nil || !strings.Contains(err.Error(), `"barier"; choose from ring_hop`) {
		t.Errorf("a misspelt name gives %v", err)
	}
}

func TestMPIWindowsCompeteOnOneHost(t *testing.T) {
	rows, _ := choose("put_8B/retargeted,get_8B/retargeted,fetch_add,put_quiet,put_rate,add_rate,random_xor,put_4KiB,put_1MiB,get_1MiB,put_64MiB")
	jobs := slices.Concat(plan(config{pes: 2}.sides(), rows)...)
	if !slices.ContainsFunc(jobs, func(j job) bool { return j.name == "ompi4" && len(j.rows) == len(rows) }) {
		t.Error("Open MPI does not run every one-sided row")
	}
}

func TestEveryRowHasAPeer(t *testing.T) {
	rows, _ := choose("")
	jobs := slices.Concat(plan(config{pes: 1}.sides(), rows)...)
	for _, r := range rows {
		opposed := slices.ContainsFunc(jobs, func(j job) bool { return isPeer(j.name) && slices.Contains(j.rows, r) })
		if opposed == (r.Workload == "fetch_add/computing") {
			t.Errorf("a peer runs %s: %v", r.Workload, opposed)
		}
	}
}
