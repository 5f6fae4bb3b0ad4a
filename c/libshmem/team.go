//go:build libshmem

package main

// #include "bridge.h"
import "C"

import (
	"runtime"
	"sync"
	"unsafe"

	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
)

// teams is by slot. C hands out the slots, and uses each from one thread at a time.
var teams [C.TEAM_SLOTS]*pgas.Team

func addPredefinedTeams() {
	// On one node self.Shared() is the world itself, and two threads could not use both at once.
	shared, err := self.World().Split(self.Shared().WorldRank(0), 0)
	if err != nil {
		fail(err.Error())
	}
	teams[C.WORLD_SLOT], teams[C.SHARED_SLOT] = self.World(), shared
}

//export go_split_strided
func go_split_strided(parent, start, stride, size, slot C.int) C.bool {
	defer reportPanic()
	var err error
	teams[slot], err = teams[parent].SplitStrided(int(start), int(stride), int(size))
	return err == nil
}

//export go_split_2d
func go_split_2d(parent, width, row, column C.int) C.bool {
	defer reportPanic()
	var err error
	teams[row], teams[column], err = teams[parent].Split2D(int(width))
	return err == nil
}

//export go_members
func go_members(slot C.int, pes *C.int) C.int {
	t := teams[slot]
	if t == nil {
		return 0
	}
	if pes != nil {
		members := unsafe.Slice(pes, t.Size())
		for rank := range members {
			members[rank] = C.int(t.WorldRank(rank))
		}
	}
	return C.int(t.Size())
}

// pins maps a *pgas.Team to the *runtime.Pinner of what C has pointers to.
var pins sync.Map

func share(t *pgas.Team, steps *C.struct_steps) {
	if !waitsInC() {
		return
	}
	pinner, _ := pins.LoadOrStore(t, new(runtime.Pinner))
	group, activity := (*team.Team)(t).Share(pinner.(*runtime.Pinner))
	*steps = C.struct_steps{group: (*C.struct_group)(unsafe.Pointer(group)), activity: (*C.uint8_t)(activity)}
}

func unpin(t *pgas.Team) {
	if pinner, shared := pins.LoadAndDelete(t); shared {
		pinner.(*runtime.Pinner).Unpin()
	}
}

//export go_share_team
func go_share_team(slot C.int, steps *C.struct_steps) { share(teams[slot], steps) }

//export go_share_active_set
func go_share_active_set(start, stride, members C.int, steps *C.struct_steps) {
	share(activeSet{int(start), int(stride), int(members)}.team(), steps)
}

func unpinTeams() {
	for t := range pins.Range {
		unpin(t.(*pgas.Team))
	}
}

//export go_free_team
func go_free_team(slot C.int) {
	defer reportPanic()
	unpin(teams[slot])
	teams[slot].Free()
	teams[slot] = nil
}
