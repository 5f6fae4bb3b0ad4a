//go:build libfabric && cgo

package ofi

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestASilentPeerIsReportedExactlyAtTheTimeout(t *testing.T) {
	for _, timeout := range []time.Duration{300 * time.Millisecond, 4 * time.Second, 75 * time.Second} {
		var report error
		n := &Network{fabric: new(fabric), joined: true, known: []*peer{{pe: 1, received: 1, awaited: 1}}}
		n.config = Config{Timeout: timeout, Fail: func(err error) { report = err }}
		n.period, n.answers = min(timeout/ticksPerTimeout, longestTick), make(chan answer, 1)
		var waited time.Duration
		for ; report == nil && waited < 2*timeout; waited += n.period {
			n.tick()
		}
		if want := fmt.Sprintf("PE 1 (no answer for %v)", timeout); waited != timeout || !strings.Contains(fmt.Sprint(report), want) {
			t.Errorf("with a timeout of %v, the report after %v is: %v", timeout, waited, report)
		}
	}
}

func TestAPulseThatGoesBackIsNoSignOfRunning(t *testing.T) {
	n, p := &Network{watch: watch{answers: make(chan answer, 1)}}, &peer{silence: silence{asked: time.Second}}
	n.config.PulseOf = func(int) (uint64, error) { return 0, nil }
	for _, served := range []pulse{1<<32 - 100, 400, 150, 400} { // it wraps, and goes back
		n.answers <- answer{peer: p, pulse: 1<<63 | served}
		n.takeAnswer()
	}
	if p.silence.ran != 500*time.Millisecond {
		t.Errorf("the peer is thought to have run for %v", p.silence.ran)
	}
}

func TestATickFreesTheSendBuffersOfABurst(t *testing.T) {
	n := &Network{fabric: new(fabric)}
	for range 2 {
		var burst []*operation
		for range 3 * manyInFlight {
			op := n.take(&n.idleSends, maxFrame)
			op.buffer[maxFrame-1], burst = 1, append(burst, op)
		}
		n.idleSends = burst
		n.tick()
		kept := 0
		for _, op := range n.fabric.operations {
			kept += len(op.buffer)
		}
		if kept != manyInFlight*maxFrame {
			t.Errorf("%d bytes of buffers remain", kept)
		}
	}
}
