//go:build !pgasportable

package bootstrap

import (
	"crypto/rand"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// asNobody makes a socket that is owned by another user.
func asNobody(t *testing.T, open func() (*os.File, error)) *os.File {
	if syscall.Seteuid(65534) != nil {
		t.Skip("needs root, to act as a second user")
	}
	file, err := open()
	if restoreErr := syscall.Seteuid(0); err != nil || restoreErr != nil {
		t.Fatal(err, restoreErr)
	}
	return file
}

func TestAnotherUserIsTurnedAway(t *testing.T) {
	sock, deadline := newJobSocket(rand.Text()), time.Now().Add(time.Minute)
	address, _ := sock.address(false)
	listener, err := sock.listen(deadline)
	if err != nil {
		t.Fatal(err)
	}
	defer sock.close(listener)
	stranger := asNobody(t, func() (*os.File, error) {
		return socket(func(fd int) error { return unix.Connect(fd, address) }, deadline)
	})
	if _, err := stranger.Write([]byte{1, 0}); err != nil { // claims to be PE 1
		t.Fatal(err)
	}
	dialed := make(chan error)
	go func() {
		_, _, err := sock.dial(2, deadline)
		dialed <- err
	}()
	if _, rank, err := acceptPE(listener, os.Stdin, deadline, func(int) bool { return true }); rank != 2 || err != nil {
		t.Fatalf("admitted PE %d: %v", rank, err)
	}
	if n, _ := stranger.Read(make([]byte, 1)); n != 0 || <-dialed != nil {
		t.Fatal("want an answer for the PE, and none for the stranger")
	}
}

func TestAnotherUsersSocketIsRefused(t *testing.T) {
	sock, deadline := newJobSocket(rand.Text()), time.Now().Add(time.Minute)
	defer sock.close(asNobody(t, func() (*os.File, error) { return sock.listen(deadline) }))
	if _, _, err := sock.dial(1, deadline); err == nil || !strings.Contains(err.Error(), "user 65534") {
		t.Fatalf("got %v", err)
	}
}
