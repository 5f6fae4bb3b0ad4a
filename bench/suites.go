package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/goshmem/goshmem/barrier"
)

const kib, mib = 1 << 10, 1 << 20

var suites = map[string]func() []workload{"": reference, "size": sizeSweep, "pes": syncSuite, "sync": syncSuite, "containers": containers}

// reference has the loops, sizes and counts of the C programs in compare/peers.
func reference() []workload {
	row := func(name string, bytes, runs int, setUp func(*fixture) loop) workload {
		return workload{name: name, bytes: bytes, runs: runs, setUp: setUp}
	}
	return []workload{
		row("ring_hop", 8, 20000, ringHop),
		row("barrier", 0, 20000, worldBarrier),
		row("put_8B", 8, 200000, putWord(puts)),
		row("put_8B/reaimed", 8, 200000, putWord(retargetedPuts)),
		row("get_8B", 8, 50000, getWord(gets)),
		row("get_8B/reaimed", 8, 50000, getWord(retargetedGets)),
		row("fetch_add", 8, 200000, fetchAdd),
		row("fetch_add/computing", 8, 200000, fetchAddWhileComputing),
		row("put_quiet", 8, 50000, putAndQuiet),
		row("put_rate", 8, 1000, streamed(streamPuts)),
		row("add_rate", 8, 1000, streamed(streamAdds)),
		row("put_quiet/1000_goroutines", 32*kib, 10, putsFromGoroutines(1000)),
		row("put_quiet/8000_goroutines", 32*kib, 10, putsFromGoroutines(8000)),
		row("put_4KiB", 4*kib, 30000, put(1)),
		row("put_1MiB", mib, 300, put(1)),
		row("put_1MiB/nbi", mib, 300, putNBI),
		row("get_1MiB", mib, 300, get(1)),
		row("put_64MiB", 64*mib, 4, put(1)),
		row("random_xor", 8, 200000, randomXor),
		row("allreduce_8B", 8, 20000, allReduce(shared, reused)),
		row("allreduce_1MiB", mib, 100, allReduce(shared, reused)),
		row("allreduce_1MiB/private", mib, 100, allReduce(private, reused)),
		row("allreduce_1MiB/rewritten", mib, 100, barrierAfterLast(allReduce(shared, rewritten))),
		row("allreduce_1MiB/private/rewritten", mib, 100, barrierAfterLast(allReduce(private, rewritten))),
		row("broadcast_1MiB", mib, 100, broadcast(shared, reused)),
		row("broadcast_1MiB/private", mib, 100, broadcast(private, reused)),
		row("broadcast_1MiB/rewritten", mib, 100, broadcast(shared, rewritten)),
		row("broadcast_1MiB/private/rewritten", mib, 100, broadcast(private, rewritten)),
		row("alltoall_64KiB", 64*kib, 1000, allToAll(shared, reused)),
		row("alltoall_64KiB/rewritten", 64*kib, 1000, barrierAfterLast(allToAll(shared, rewritten))),
		row("alltoall_64KiB/private/rewritten", 64*kib, 1000, barrierAfterLast(allToAll(private, rewritten))),
		row("stream_64KiB", 64*kib, 40, stream(shared)),
		row("stream_64KiB/private", 64*kib, 40, stream(private)),
		row("stream_64KiB/private/rewritten", 64*kib, 40, rewrittenStream),
		row("pingpong", 8, 20000, pingPong(private)),
		row("write_contiguous", 16*mib, 2, writeFile(contiguous, overwritten)),
		row("write_new", 16*mib, 2, writeFile(contiguous, emptied)),
		row("write_interleaved", 16*mib, 2, writeFile(interleaved, overwritten)),
		row("start_to_exit", 0, 1, startToExit),
	}
}

// sizeSweep has a latency workload, which completes each operation, and where it
// differs a rate workload, which keeps a window of them going.
func sizeSweep() (workloads []workload) {
	sweep := func(name string, least, most int, setUp func(*fixture) loop) {
		for bytes := least; bytes <= most; bytes *= 2 {
			workloads = append(workloads, workload{name: name, bytes: bytes, sweep: "size", setUp: setUp})
		}
	}
	sweep("put_latency", 8, 64*mib, put(1))
	sweep("put_rate", 8, mib, put(window))
	sweep("get_latency", 8, 64*mib, get(1))
	sweep("get_rate", 8, mib, get(window))
	sweep("signal_latency", 8, 4*mib, signalPingPong(1))
	sweep("signal_rate", 8, mib, signalPingPong(window))
	sweep("atomic_latency", 4, 8, bySize(contendedAdd[uint32], contendedAdd[uint64]))
	sweep("atomic_rate", 4, 8, bySize(spreadAdd[uint32], spreadAdd[uint64]))
	sweep("message_latency", 8, 4*mib, pingPong(shared))
	sweep("message_rate", 8, mib, stream(shared))
	sweep("broadcast", 8, 4*mib, broadcast(shared, reused))
	sweep("reduce", 8, 4*mib, allReduce(shared, reused))
	sweep("scan", 8, 4*mib, scan)
	sweep("collect", 8, 4*mib, collect)
	sweep("alltoall", 8, 4*mib, allToAll(shared, reused))
	return workloads
}

func bySize(narrow, wide func(*fixture) loop) func(*fixture) loop {
	return func(f *fixture) loop {
		if f.bytes == 4 {
			return narrow(f)
		}
		return wide(f)
	}
}

func syncSuite() []workload {
	return []workload{
		{name: "barrier_central", sweep: "pes", setUp: chosenBarrier(barrier.Central)},
		{name: "barrier_dissemination", sweep: "pes", setUp: chosenBarrier(barrier.Dissemination)},
		{name: "reduce", bytes: 8, sweep: "pes", setUp: allReduce(shared, reused)},
		{name: "lock", sweep: "pes", setUp: lockHandover},
		{name: "poll_hop", sweep: "pes", setUp: pollHop},
	}
}

// sweepPEs runs the sync suite as a job of each size.
func sweepPEs(most int, only string, quick bool) (all []result, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	for pes := 1; ; pes = min(2*pes, most) {
		job := exec.Command(self, "-sweep=sync", "-format=json", fmt.Sprint("-n=", min(pes, most)), "-only="+only, fmt.Sprint("-quick=", quick))
		job.Stderr = os.Stderr
		output, err := job.Output()
		var results []result
		if err == nil {
			err = json.Unmarshal(output, &results)
		}
		if err != nil {
			return nil, fmt.Errorf("the job of %d PEs: %w", pes, err)
		}
		all = append(all, results...)
		if pes >= most {
			slices.SortStableFunc(all, func(a, b result) int { return strings.Compare(a.Name, b.Name) })
			return all, nil
		}
	}
}
