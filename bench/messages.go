package main

import (
	"cmp"

	"github.com/goshmem/goshmem/pgas/msg"
)

// pingPong reports the time one way.
func pingPong(where memory) func(*fixture) loop {
	return func(f *fixture) loop {
		out, in, partner := buffer(f, where, f.bytes, byte(1)), buffer(f, where, f.bytes, byte(0)), f.partner()
		if partner < 0 {
			return idle
		}
		var err error
		return loop{
			ops: min(f.n, 2),
			run: func(runs int) {
				for i := 0; i < runs && err == nil; i++ {
					switch {
					case f.n == 1:
						receive := msg.Irecv(f.world, in, partner, 0)
						msg.Send(f.world, out, partner, 0)
						_, err = receive.Wait()
					case f.me == 0:
						msg.Send(f.world, out, partner, 0)
						_, err = msg.Recv(f.world, in, partner, 0)
					default:
						_, err = msg.Recv(f.world, in, partner, 0)
						msg.Send(f.world, out, partner, 0)
					}
				}
			},
			check: func() error { return cmp.Or(err, expect("the message", 1, in...)) },
		}
	}
}

// stream has PE 1 send windows of messages to PE 0, into 16 buffers in turn.
func stream(where memory) func(*fixture) loop {
	return func(f *fixture) loop {
		const buffers = 16
		src, dst := buffer(f, where, f.bytes, byte(1)), buffer(f, where, buffers*f.bytes, byte(min(f.me, 1)))
		sender, requests := 1%f.n, make([]*msg.Request, 0, 2*window)
		var err error
		return loop{
			ops: window,
			run: func(runs int) {
				for range runs {
					requests = requests[:0]
					for k := range window {
						if f.me == sender {
							requests = append(requests, msg.Isend(f.world, src, 0, 0))
						}
						if f.me == 0 {
							requests = append(requests, msg.Irecv(f.world, dst[k%buffers*f.bytes:][:f.bytes], sender, 0))
						}
					}
					err = cmp.Or(err, msg.WaitAll(requests...))
				}
			},
			check: func() error { return cmp.Or(err, expect("the messages", 1, dst...)) },
		}
	}
}

// rewrittenStream is stream with private buffers, one for each message of a window.
// The sender writes each just before it sends it.
func rewrittenStream(f *fixture) loop {
	src, dst := buffer(f, private, window*f.bytes, byte(1)), buffer(f, private, window*f.bytes, byte(min(f.me, 1)))
	sender, requests := 1%f.n, make([]*msg.Request, 0, 2*window)
	var err error
	sendWindow := func(write func([]byte)) {
		requests = requests[:0]
		for k := range window {
			if f.me == sender {
				message := src[k*f.bytes:][:f.bytes]
				write(message)
				requests = append(requests, msg.Isend(f.world, message, 0, 0))
			}
			if f.me == 0 {
				requests = append(requests, msg.Irecv(f.world, dst[k*f.bytes:][:f.bytes], sender, 0))
			}
		}
		err = cmp.Or(err, msg.WaitAll(requests...))
	}
	return loop{
		ops: window,
		run: func(runs int) {
			for range runs {
				sendWindow(func(message []byte) { clear(message) })
			}
		},
		check: func() error {
			sendWindow(func(message []byte) { fill(message, 1) })
			return cmp.Or(err, expect("the messages", 1, dst...))
		},
	}
}
