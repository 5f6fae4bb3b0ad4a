//go:build !linux

package host

// Lockable returns how many bytes the caller may pin. Only Linux's limit is known.
func Lockable() int { return Unlimited }

// KeepAcrossFork does nothing, since only Linux leaves pinned pages out of a child.
func KeepAcrossFork([]byte) {}
