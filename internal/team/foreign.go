package team

import (
	"runtime"

	"github.com/goshmem/goshmem/internal/groupsync"
)

// This file serves the C library, which makes some calls of one sync step by itself.

// Share pins and returns what C needs for that. The team must lie on one node.
func (t *Team) Share(pinner *runtime.Pinner) (*groupsync.Group, *Activity) {
	t.group.Local.Pin(pinner)
	pinner.Pin(&t.call.activity)
	return t.group.Local, &t.call.activity
}

// Tag returns the tag of the last call. The same call has it on every team.
func (t *Team) Tag() uint32 { return t.call.tag }
