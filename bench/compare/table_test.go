package main

import "testing"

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
