package bootstrap

import (
	"crypto/rand"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listening(t *testing.T, key string) (sock jobSocket, listener *os.File) {
	sock = newJobSocket(key)
	listener, stop, err := sock.listen()
	must(t, err)
	t.Cleanup(stop)
	return sock, listener
}

func TestAPEThatDiesAsItDialsIsPassedOn(t *testing.T) {
	sock, listener := listening(t, rand.Text())
	for _, sent := range [][]byte{{}, {1}, {1, 0}} {
		conn, err := sock.open(false, connect)
		must(t, err)
		_, err = conn.Write(sent)
		must(t, err)
		must(t, conn.Close())
	}
	var served []int
	must(t, sock.handOut(listener, os.Stdin, []int{1}, func(conn *os.File, rank int) {
		awaitClose(conn)
		served = append(served, rank)
	}))
	if !slices.Equal(served, []int{1}) {
		t.Errorf("served PEs %v", served)
	}
}

func TestTheDeathOfTheFirstPEIsNamed(t *testing.T) {
	for read := range 3 { // bytes of the rank
		key := rand.Text()
		sock, listener := listening(t, key)
		attached := make(chan error)
		go func() { attached <- (&Link{Rank: 1}).attach(key, 0) }()
		fd, err := openWhenReadable(listener, accept)
		must(t, err)
		conn, err := sock.pollable(fd)
		must(t, err)
		_, err = io.ReadFull(conn, make([]byte, read))
		must(t, err)
		must(t, conn.Close())
		if err := <-attached; err == nil || !strings.HasPrefix(err.Error(), "PE 0 died") {
			t.Errorf("a death after %d bytes gives %v", read, err)
		}
	}
}

func TestASimulatedNodeLeavesADeathToTheSupervisor(t *testing.T) {
	sock, listener := listening(t, rand.Text())
	sock.deadline = time.Now().Add(100 * time.Millisecond)
	returned := make(chan time.Time)
	go func() {
		_, _ = (&Link{Rank: 1}).shareFile(sock, []int{0, 1}, 0)
		returned <- time.Now()
	}()
	fd, err := openWhenReadable(listener, accept)
	must(t, err)
	must(t, os.NewFile(uintptr(fd), "socket").Close())
	if early := sock.deadline.Sub(<-returned); early > 0 {
		t.Errorf("it gave up %v early", early)
	}
}

func TestARefusalIsNoDeath(t *testing.T) {
	sock, listener := listening(t, rand.Text())
	handed := make(chan error)
	go func() { handed <- sock.handOut(listener, os.Stdin, []int{1}, func(*os.File, int) {}) }()
	if _, _, err := sock.dial(2); err == nil || IsGone(err) {
		t.Errorf("another rank gets %v", err)
	}
	_, _, err := sock.dial(1)
	must(t, err)
	must(t, <-handed)
}
