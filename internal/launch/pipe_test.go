package launch

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"testing"
	"time"
)

// readPastDeadline reads the output of a script that outlives its deadline, and ends with its input.
func readPastDeadline(t *testing.T, script string, patience time.Duration) ([]byte, error) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	filter := exec.Command("sh", "-c", script)
	filter.Stdout = w
	input, err := filter.StdinPipe()
	if err := errors.Join(err, filter.Start(), w.Close(), r.SetReadDeadline(time.Now())); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _, _ = input.Close(), r.Close(), filter.Wait() }()
	return io.ReadAll(&PipeReader{File: r, Patience: patience})
}

func TestAPipeIsReadToItsEndWithinThePatience(t *testing.T) {
	if text, err := readPastDeadline(t, "echo a; sleep 0.05; echo b", time.Hour); string(text) != "a\nb\n" || err != nil {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestAPipeThatNeverEndsIsGivenUp(t *testing.T) {
	for script, patience := range map[string]time.Duration{
		"exec cat":                          20 * time.Millisecond,
		"while echo a; do sleep 0.01; done": 100 * time.Millisecond,
		"exec yes":                          time.Hour,
	} {
		if text, err := readPastDeadline(t, script, patience); !errors.Is(err, os.ErrDeadlineExceeded) || len(text) > 2*maxLate {
			t.Errorf("%s: got %d bytes, %v", script, len(text), err)
		}
	}
}
