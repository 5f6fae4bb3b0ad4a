//go:build libshmem

package main

// #include "bridge.h"
import "C"

import (
	"unsafe"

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

//export go_free_team
func go_free_team(slot C.int) {
	defer reportPanic()
	teams[slot].Free()
	teams[slot] = nil
}
