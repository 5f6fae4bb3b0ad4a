package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"
)

// rings returns the ring as Go programs have it without goshmem, and so unbound.
func rings(members int, hop *row) []job {
	ring := func(name string, measure func(context.Context) ([]timing, error)) job {
		return job{side: side{name: name}, program: "ring", rows: []*row{hop}, measure: measure}
	}
	return []job{
		ring(channels, func(context.Context) ([]timing, error) { return channelRing(members), nil }),
		ring(sockets, func(context.Context) ([]timing, error) { return socketRing(members) }),
	}
}

func timeRing(members int, lap func()) []timing {
	laps := max(2000/members, 1)
	var batches []float64
	for range 9 {
		start := time.Now()
		for range laps {
			lap()
		}
		batches = append(batches, float64(time.Since(start))/float64(laps*members))
	}
	slices.Sort(batches)
	return []timing{{"ring_hop", batches[len(batches)/2]}}
}

func channelRing(members int) []timing {
	first := make(chan int, 1)
	defer close(first)
	last := first
	for range members - 1 {
		in, out := last, make(chan int, 1)
		go func() {
			defer close(out)
			for token := range in {
				out <- token
			}
		}()
		last = out
	}
	return timeRing(members, func() {
		first <- 1
		<-last
	})
}

// relayVar makes this program a member of the ring of sockets.
const relayVar = "COMPARE_RELAY"

func relay() {
	for token := make([]byte, 8); pass(os.Stdin.Read, os.Stdout.Write, token) == nil; {
	}
}

func pass(first, second func([]byte) (int, error), token []byte) error {
	_, err := first(token)
	if err == nil {
		_, err = second(token)
	}
	return err
}

// socketPair returns blocking sockets, which are faster here than Go's poller.
func socketPair() (in, out *os.File, err error) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "in"), os.NewFile(uintptr(fds[1]), "out"), nil
}

func socketRing(members int) (times []timing, err error) {
	self, selfErr := os.Executable()
	last, first, err := socketPair()
	if err := errors.Join(selfErr, err); err != nil {
		return nil, err
	}
	var relays []*exec.Cmd
	defer func() {
		err = errors.Join(err, first.Close(), last.Close()) // the relays end in turn
		for _, relay := range relays {
			err = errors.Join(err, relay.Wait())
		}
	}()
	for range members - 1 {
		in, out, err := socketPair()
		if err != nil {
			return nil, err
		}
		relay := exec.Command(self)
		relay.Env, relay.Stdin, relay.Stdout = append(os.Environ(), relayVar+"=1"), last, out
		if err := errors.Join(relay.Start(), last.Close(), out.Close()); err != nil {
			return nil, err
		}
		relays, last = append(relays, relay), in
	}
	token := make([]byte, 8)
	times = timeRing(members, func() { err = errors.Join(err, pass(first.Write, last.Read, token)) })
	return times, err
}
