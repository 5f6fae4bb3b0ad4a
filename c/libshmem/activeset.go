//go:build libshmem

package main

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
)

// An active set becomes a team when it is first used, and stays one until shmem_finalize.
//
// Only the members make the call, so they cannot split the world. Instead the first member
// on each node lists the team's shared state in a directory in its own segment, and the
// others poll there. The directory is a hash table to which entries are only added, so it
// needs no handshake, and threads may form different sets at once.

type activeSet struct{ start, stride, size int }

func (s activeSet) key() uint64 { return uint64(s.start)<<40 | uint64(s.stride)<<20 | uint64(s.size) }

type listing struct {
	key      uint64 // written last; 0 if the entry is free
	founding team.Founding
}

const (
	directorySize = 1 << 20 // mostly untouched, and a multiple of any page size
	listingSize   = 64
	listings      = directorySize / listingSize
)

var (
	formed    sync.Map // activeSet to *pgas.Team
	directory struct {
		sync.Mutex
		used int
	}
)

func (s activeSet) team() *pgas.Team {
	if s.size == self.Size() {
		return self.World()
	}
	if t, ok := formed.Load(s); ok {
		return t.(*pgas.Team)
	}
	members := make([]int, s.size)
	for rank := range members {
		members[rank] = s.start + rank*s.stride
	}
	t := (*pgas.Team)(world.Form(members, s.publish, s.await))
	formed.Store(s, t)
	return t
}

// find returns the set's entry in a PE's directory, or else the free one where it would go.
func (s activeSet) find(pe int) (entry *listing, listed bool) {
	entries := segment(pe)[job.Current.Stride-job.Statics:][:directorySize]
	for i := team.Mix(0, s.key()); ; i++ {
		entry = mem.At[listing](entries[i%listings*listingSize:][:listingSize])
		key := job.Current.RMA.Exchange(pe, &entry.key, rma.Atomic{Op: rma.Load})
		if key == 0 || key == s.key() {
			return entry, key != 0
		}
	}
}

func (s activeSet) publish(founding team.Founding) {
	directory.Lock()
	defer directory.Unlock()
	if directory.used == listings/2 {
		failf("this PE leads %d different active sets, which is the limit: use teams, and destroy them", directory.used)
	}
	directory.used++
	entry, _ := s.find(self.Rank())
	entry.founding = founding
	atomic.StoreUint64(&entry.key, s.key())
}

func (s activeSet) await(pe int) (founding team.Founding) {
	var entry *listing
	_ = park.Poll(context.Background(), func() (listed bool) { // never cancelled
		entry, listed = s.find(pe)
		return listed
	}, describedByC)
	job.Current.RMA.Get(mem.Bytes(mem.One(&founding)), rma.Ordered(pe, mem.Bytes(mem.One(&entry.founding))))
	return founding
}

// forgetActiveSets follows Finalize, when no PE reads a directory.
func forgetActiveSets() {
	formed.Clear()
	if j := job.Current; directory.used > 0 {
		j.Segments.Zero(alloc.Block{Offset: (j.Rank+1)*j.Stride - job.Statics, Size: directorySize})
		directory.used = 0
	}
}
