package launch

import (
	"bytes"
	"os"
	"slices"
	"testing"
	"time"
)

// heldOutput returns the pipes of PE 3, which stay open as if a filter held them. All text goes to write.
func heldOutput(t *testing.T, write func(text []byte)) (o *output, stdout, stderr *os.File) {
	o = &output{to: Streams{Write: func(_ Stream, text []byte) {
		if text != nil {
			write(text)
		}
	}}}
	stdout, stderr, err := o.connect(3)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { closeAll(stdout, stderr) })
	return o, stdout, stderr
}

func wantCut(t *testing.T, cut []int, want ...int) {
	t.Helper()
	if !slices.Equal(cut, want) {
		t.Errorf("the pipes of %v were given up, want those of %v", cut, want)
	}
}

func TestALateFilterIsReadToItsEnd(t *testing.T) {
	var relayed bytes.Buffer
	o, stdout, stderr := heldOutput(t, func(text []byte) { relayed.Write(text) })
	time.AfterFunc(graceTick/2, func() {
		_, _ = stdout.WriteString("late")
		closeAll(stdout, stderr)
	})
	if wantCut(t, o.drain(time.Hour)); relayed.String() != "late" {
		t.Errorf("got %q", &relayed)
	}
}

func TestASlowReaderUsesUpNoGrace(t *testing.T) {
	reading, filterEnds := make(chan struct{}), make(chan struct{})
	o, stdout, stderr := heldOutput(t, func([]byte) {
		close(reading)
		<-filterEnds
	})
	_, _ = stdout.WriteString("a")
	<-reading
	time.AfterFunc(3*graceTick, func() {
		closeAll(stdout, stderr)
		close(filterEnds)
	})
	wantCut(t, o.drain(graceTick))
}

// drainSlowly drains a process whose next piece is there whenever the relay has written one, as over a slow link.
func drainSlowly(t *testing.T, size, pieces int) (cut []int) {
	written := make(chan struct{}, pieces)
	o, stdout, stderr := heldOutput(t, func([]byte) {
		written <- struct{}{}
		time.Sleep(graceTick / 2)
	})
	closeAll(stderr)
	go func() {
		defer closeAll(stdout)
		for range pieces {
			_, _ = stdout.Write(make([]byte, size))
			select {
			case <-written:
			case <-t.Context().Done():
				return
			}
		}
	}()
	return o.drain(time.Hour)
}

func TestATrickleOverASlowLinkIsGivenUp(t *testing.T) {
	t.Parallel()
	wantCut(t, drainSlowly(t, 80, 1000), 3)
}

func TestABacklogOverASlowLinkIsReadToItsEnd(t *testing.T) {
	t.Parallel()
	wantCut(t, drainSlowly(t, bulkSize, 30))
}

func TestASilentProcessIsGivenUp(t *testing.T) {
	o, _, _ := heldOutput(t, nil)
	wantCut(t, o.drain(graceTick), 3)
}

func TestAFloodIsGivenUp(t *testing.T) {
	o, stdout, stderr := heldOutput(t, func([]byte) {})
	closeAll(stderr)
	go func() {
		for piece, err := make([]byte, 64<<10), error(nil); err == nil; {
			_, err = stdout.Write(piece)
		}
	}()
	wantCut(t, o.drain(time.Hour), 3)
}
