package park

import (
	"context"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/profile"
)

// A put does not say who made it, and must not pay for that. So a profiled wait sets a bit in
// hasWaiters, which sends writers down Notify's slow path, and there they sign the same word.
//
// The waiter takes the signatures away before each poll. A PE signs after it writes, so those
// taken before a poll that fails are of writes that did not end the wait. The one that did is
// among the rest, or is about to be signed. If several PEs signed, nobody is named.

// signatureLag is how long after its write a PE's signature is awaited. A plain store has none.
const signatureLag = 2 * time.Microsecond

// UntilWritten is Until, and also returns the PE whose write ended the wait, or profile.None.
func UntilWritten(ctx context.Context, event Eventcount, ready func() bool, describe func() string) (writer int, err error) {
	if ready() {
		return profile.None, nil
	}
	word := event.hasWaiters
	word.Or(asksWriter) // Until may yield before it polls
	defer word.And(sleeping)
	var signed uint32
	err = Until(ctx, diag.ForAnything, event, func() bool {
		signed = 0
		if word.Load()&^sleeping != asksWriter { // signed, or cleared by another waiter as it left
			signed = word.And(^uint32(signature)) & signature
			word.Or(asksWriter)
		}
		return ready()
	}, describe)
	if err != nil {
		return profile.None, err
	}
	for start := host.Now(); ; {
		signed = merge(signed, word.Load()&signature)
		if signed != 0 || host.Now()-start > signatureLag {
			break
		}
	}
	if signed == 0 || signed == signature {
		return profile.None, nil
	}
	return int(signed>>signatureShift) - 1, nil
}

// sign returns a hasWaiters word with the writer's signature, if it asks for one.
func sign(word uint32, writer int) uint32 {
	if word&asksWriter == 0 {
		return word
	}
	return word&^signature | merge(word&signature, uint32(writer+1)<<signatureShift)
}

func merge(a, b uint32) uint32 {
	if a != 0 && b != 0 && a != b {
		return signature
	}
	return a | b
}
