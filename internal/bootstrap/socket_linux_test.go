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

// asNobody makes a socket that bears another user's name.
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
	place, deadline := newMeetingPlace(rand.Text()), time.Now().Add(time.Minute)
	address, _ := place.address(false)
	listener, err := place.listen(deadline)
	if err != nil {
		t.Fatal(err)
	}
	defer place.close(listener)
	stranger := asNobody(t, func() (*os.File, error) {
		return socket(func(fd int) error { return unix.Connect(fd, address) }, deadline)
	})
	if _, err := stranger.Write([]byte{1, 0}); err != nil { // claims to be PE 1
		t.Fatal(err)
	}
	visited := make(chan error)
	go func() {
		_, _, err := place.visit(2, deadline)
		visited <- err
	}()
	if _, rank, err := admit(listener, os.Stdin, deadline, func(int) bool { return true }); rank != 2 || err != nil {
		t.Fatalf("admitted PE %d: %v", rank, err)
	}
	if n, _ := stranger.Read(make([]byte, 1)); n != 0 || <-visited != nil {
		t.Fatal("want an answer for the PE, and none for the stranger")
	}
}

func TestAnotherUsersSocketIsRefused(t *testing.T) {
	place, deadline := newMeetingPlace(rand.Text()), time.Now().Add(time.Minute)
	defer place.close(asNobody(t, func() (*os.File, error) { return place.listen(deadline) }))
	if _, _, err := place.visit(1, deadline); err == nil || !strings.Contains(err.Error(), "user 65534") {
		t.Fatalf("got %v", err)
	}
}
