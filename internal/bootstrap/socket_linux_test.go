//go:build !pgasportable

package bootstrap

import (
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/internal/shm"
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
	sock := newJobSocket(rand.Text())
	listener, stop, err := sock.listen()
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	stranger := asNobody(t, func() (*os.File, error) {
		return sock.open(false, unix.Connect)
	})
	if _, err := stranger.Write([]byte{1, 0}); err != nil { // claims to be PE 1
		t.Fatal(err)
	}
	dialed := make(chan error)
	go func() {
		_, _, err := sock.dial(2)
		dialed <- err
	}()
	// Closing the listener ends the wait for the real PE 1.
	var admitted []int
	err = sock.handOut(listener, os.Stdin, []int{1, 2}, func(_ *os.File, rank int) {
		admitted = append(admitted, rank)
		stop()
	})
	if !slices.Equal(admitted, []int{2}) {
		t.Fatalf("admitted PEs %v: %v", admitted, err)
	}
	if n, _ := stranger.Read(make([]byte, 1)); n != 0 || <-dialed != nil {
		t.Fatal("want an answer for the PE, and none for the stranger")
	}
}

func TestAnotherUsersSocketIsRefused(t *testing.T) {
	sock := newJobSocket(rand.Text())
	var stop func()
	asNobody(t, func() (listener *os.File, err error) {
		listener, stop, err = sock.listen()
		return listener, err
	})
	defer stop()
	if _, _, err := sock.dial(1); err == nil || !strings.Contains(err.Error(), "user 65534") {
		t.Fatalf("got %v", err)
	}
}

// values is a store that can only be read.
type values struct {
	store
	byKey map[string]string
}

func (v values) Get(_ int, key string) (string, error) { return v.byKey[key], nil }

// A PE that sees a beacon and is refused ends the job. So it must see none until its own host's first PE listens.
func TestAnotherHostsBeaconIsNotSeen(t *testing.T) {
	if _, err := os.Stat(beaconFile); err != nil {
		t.Skip("needs time namespaces")
	}
	published := values{byKey: map[string]string{
		invitationKey: fmt.Sprintf(invitationFormat, shm.Layout(), rand.Text(), 2), leaderKey("a"): "0", leaderKey("b"): "2",
	}}
	for _, machine := range []string{"a", "b"} {
		key, _, _, err := readInvitation(published, machine)
		sock := newJobSocket(key)
		if err != nil || sock.seesBeacon() {
			t.Fatalf("%s sees a beacon before it listens, or has no invitation: %v", machine, err)
		}
		_, stop, err := sock.listen()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(stop)
		if !sock.seesBeacon() {
			t.Errorf("%s does not see its own beacon", machine)
		}
	}
}
