package main

import (
	"github.com/goshmem/goshmem/pgas/dist"
)

// chainByMailbox times items that each PE sends to itself, each from the last one's handler.
// No item crosses the network, so a job of several hosts should take as long as one of one.
func chainByMailbox(f *fixture) loop {
	length, handled := 300_000, 0
	if f.quick {
		length = 1000
	}
	var mailbox *dist.Mailbox[int]
	mailbox = dist.NewMailbox(f.world, func(_, left int) {
		handled++
		if left > 1 {
			mailbox.Send(f.me, left-1)
		}
	})
	return loop{
		ops: length,
		run: func(runs int) {
			for range runs {
				handled = 0
				mailbox.Send(f.me, length)
				dist.Drain(f.world)
			}
		},
		check: func() error { return expect("the items handled", length, handled) },
	}
}
