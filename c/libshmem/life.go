//go:build libshmem

package main

// #include "bridge.h"
import "C"

import (
	"runtime"
	"unsafe"

	"github.com/goshmem/goshmem/internal/bootstrap"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/executable"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/shm"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
)

// These last from shmem_init to the matching shmem_finalize.
var (
	self  *pgas.PE
	world *team.Team
)

var initKind = team.NewKind("shmem_init")

// spareProcs is how many more Ps a C program gets than a Go one. Each thread that waits in
// Go keeps one, and without a spare the next would queue until that wait slept.
const spareProcs = 4

func init() {
	bootstrap.LeaveSignals = true
	diag.UseForeign(program{})
	park.UseForeignThreads()
	shm.OnMap = func(memory []byte) { C.hide_from_valgrind(unsafe.Pointer(&memory[0]), C.size_t(len(memory))) }
}

//export go_reserve_place
func go_reserve_place() { bootstrap.Reserve() }

//export go_claim_place
func go_claim_place(keepForMPI C.bool) { bootstrap.Claim(bool(keepForMPI)) }

//export go_start
func go_start(layout *C.struct_layout, staticsFile C.int, staticsSize C.size_t) {
	defer reportPanic()
	first := job.Current == nil
	job.Statics = directorySize + noticeSize + int(staticsSize)
	executable.IsInterpreter = staticsSize == 0
	var err error
	if self, err = pgas.Init(); err != nil {
		failToStart(err)
	}
	world = (*team.Team)(self.World())
	if first {
		mapStatics(int(staticsFile), int(staticsSize))
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + spareProcs)
		describeLayout(layout, job.Current)
		checkObservers(job.Current)
	}
	addPredefinedTeams() // its sync steps also keep every put behind its target's mapStatics
}

// checkObservers is for the two settings that a program cannot set for itself under oshrun.
func checkObservers(j *job.Job) {
	if j.Rank == 0 && j.Supervised && j.Recorder == nil && (j.Settings.Profile || j.Settings.Trace != "") {
		diag.Say("this job has no profile or trace: oshrun makes room for those before it starts the program, " +
			"so set PGAS_PROFILE and PGAS_TRACE in its environment")
	}
}

func describeLayout(layout *C.struct_layout, j *job.Job) {
	wakeups = park.NewEventcountRow(j.Area.Eventcounts, 0)
	peers := unsafe.Slice((*C.struct_peer)(C.malloc(C.size_t(j.Size)*C.sizeof_struct_peer)), j.Size)
	for pe := range peers {
		hasWaiters, futex := wakeups.Eventcount(pe).Words()
		peers[pe] = C.struct_peer{has_waiters: (*C.uint32_t)(unsafe.Pointer(hasWaiters)), futex: (*C.uint32_t)(unsafe.Pointer(futex))}
		if j.RMA.Local(pe) {
			peers[pe].segment = (*C.char)(unsafe.Pointer(&segment(pe)[0]))
		}
	}
	*layout = C.struct_layout{
		me: C.int(j.Rank), pes: C.int(j.Size), peers: &peers[0],
		statics_offset: C.size_t(j.Stride - job.Statics + directorySize + noticeSize),
		distributed:    C.bool(j.RMA.Distributed()), oversubscribed: C.bool(j.Oversubscribed),
		waits: describeWaits(), exit_words: exitWords(),
	}
	if j.SpansHosts() || !j.Supervised {
		layout.sockets = C.int(j.Size)
	}
}

// segment returns a PE's heap, with the directory of active sets, the exit notice and the statics at its top.
func segment(pe int) []byte { return job.Current.Bytes(pe*job.Current.Stride, job.Current.Stride) }

// agree is a sync step of the world that ends the job unless all PEs pass the same arguments.
func agree(kind *team.Kind, a, b int) {
	world.Begin(kind, nil, team.Args{A: a, B: b}, 0)
	world.Step()
	world.End()
}

//export go_finish
func go_finish() {
	defer reportPanic()
	self.Quiet()
	if err := self.Finalize(); err != nil {
		fail(err.Error())
	}
	clear(blocks)
	emptyCore()
	forgetActiveSets()
	unpinTeams()
}
