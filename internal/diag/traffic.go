package diag

import (
	"sync/atomic"
	"time"
)

// Traffic counts the bytes of this PE's one-sided calls by target PE. It is nil
// unless the job keeps a journal.
var Traffic []atomic.Int64

// EmitTransfer reports a one-sided call. Callers guard it with [Transfers].
func EmitTransfer(kind string, peer, bytes int, start time.Duration) {
	if Traffic != nil {
		Traffic[peer].Add(int64(bytes))
	}
	Emit(Event{Kind: kind, Team: None, Peer: peer, Bytes: bytes, Start: start})
}
