package main

import "cmp"

func init() { suites["large"] = large }

// large has random xors in a table that only huge pages keep within reach of the TLB.
func large() []workload {
	return []workload{
		{name: "large_update", bytes: 8, runs: 1, setUp: largeUpdates},
		{name: "large_whole_run", runs: 1, setUp: largeWholeRun},
	}
}

func largeUpdates(f *fixture) loop {
	words, updates := 1024*mib/8, 20_000_000
	if f.quick {
		words, updates = mib/8, 1000
	}
	xors := randomXorIn(f, words)
	return loop{ops: updates, run: func(runs int) { xors.run(runs * updates) }, check: xors.check}
}

// largeWholeRun allocates the table, and fills, updates, checks and frees it.
func largeWholeRun(f *fixture) loop {
	var err error
	return loop{
		run: func(runs int) {
			for range runs {
				updates := largeUpdates(f)
				f.Barrier()
				updates.run(1)
				f.Barrier()
				err = cmp.Or(err, updates.check())
				f.cleanUp()
				f.Barrier() // takes the memory back
			}
		},
		check: func() error { return err },
	}
}
