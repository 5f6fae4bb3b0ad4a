package fileio

import (
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAContainerWithTheHostsNameIsAnotherHost(t *testing.T) {
	f, err := os.Open("/proc/version") // as with NFS, no kernel is known to own it
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		t.Fatal(err)
	}
	own, inContainer := Identify(f, info), make(chan Identity)
	go func() {
		runtime.LockOSThread() // for good, so that the namespace ends with the thread
		err = unix.Unshare(unix.CLONE_NEWNS)
		inContainer <- Identify(f, info)
	}()
	theirs, remounted := <-inContainer, Identify(f, info)
	if err != nil {
		t.Skip("cannot make a mount namespace:", err)
	}
	theirs.device++
	remounted.device++
	if !theirs.Matches(own, own) {
		t.Error("the container's own device number makes it another file")
	}
	if remounted.Matches(own, own) {
		t.Error("another device of this host has the same file")
	}
}
