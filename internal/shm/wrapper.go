package shm

import "golang.org/x/sys/unix"

// A PE behind a wrapper such as `sh -c` is no child of the supervisor, which
// therefore hears nothing of its death. So it locks one byte of the shared file:
// the kernel releases that lock when the process ends, and names its holder.

func byteLock(pe int) *unix.Flock_t {
	return &unix.Flock_t{Type: unix.F_WRLCK, Start: int64(pe), Len: 1}
}

// Mark takes a PE's byte lock for the calling process.
func (a *Area) Mark(pe int) {
	if unix.FcntlFlock(a.File.Fd(), unix.F_SETLK, byteLock(pe)) == nil {
		a.members[pe].wrapped.Store(true)
	}
}

// Wrapped reports whether a PE runs behind a wrapper, and so is no child of the supervisor.
func (a *Area) Wrapped(pe int) bool { return a.members[pe].wrapped.Load() }

// Marked returns the process that holds a PE's byte lock, if any does.
func (a *Area) Marked(pe int) (pid int, alive bool) {
	lock := byteLock(pe)
	if !a.Wrapped(pe) || unix.FcntlFlock(a.File.Fd(), unix.F_GETLK, lock) != nil {
		return 0, false
	}
	return int(lock.Pid), lock.Type != unix.F_UNLCK
}
