package launch

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

func TestOpenLineStallsNobody(t *testing.T) {
	line := []byte(strings.Repeat("x", 1023) + "\n")
	for _, c := range []struct {
		open  string
		lines int
		wait  time.Duration
	}{
		{"working", 5 << 10, 0},
		{"\rstep", 40 << 10, 0},
		{".", 40 << 10, lineGrace}, // once, and then it is known for a meter
	} {
		synctest.Test(t, func(t *testing.T) {
			var out bytes.Buffer
			s, meter, log := newSink(&out, nil), &source{}, &source{}
			start := time.Now()
			for i := range c.lines {
				if i%100 == 0 {
					s.write(meter, []byte(c.open))
				}
				s.write(log, line)
			}
			if waited := time.Since(start); waited != c.wait {
				t.Errorf("behind %q the log waited %v, want %v", c.open, waited, c.wait)
			}
			time.Sleep(lineGrace)
			synctest.Wait()
			if shown := bytes.Count(out.Bytes(), line); shown != c.lines {
				t.Errorf("behind %q, %d of %d lines showed", c.open, shown, c.lines)
			}
		})
	}
}

func TestALongLineHoldsWhileItIsWritten(t *testing.T) {
	piece := bytes.Repeat([]byte("x"), 1<<20)
	for pieces, lines := range map[int]int{10: 2, 30: 3} {
		synctest.Test(t, func(t *testing.T) {
			var out bytes.Buffer
			s, long := newSink(&out, nil), &source{}
			s.write(long, piece)
			s.write(&source{}, []byte("short\n"))
			for range pieces {
				time.Sleep(lineGrace * 2 / 3)
				s.write(long, piece)
			}
			s.write(long, []byte("\n"))
			if got := bytes.Count(out.Bytes(), []byte("\n")); got != lines {
				t.Errorf("%d MiB and a short line made %d lines, want %d", pieces, got, lines)
			}
		})
	}
}

func TestSinkKeepsEachSourcesLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			var out strings.Builder
			s := newSink(&out, nil)
			sources, sent := make([]source, 3), make([]string, 3)
			for i := range sources {
				sources[i].tag = fmt.Sprint(i)
			}
			for _, i := range rapid.SliceOf(rapid.IntRange(0, 2)).Draw(t, "writers") {
				text := rapid.StringOf(rapid.RuneFrom([]rune("ab\r\n"))).Draw(t, "text")
				s.write(&sources[i], []byte(text))
				sent[i] += text
			}
			for i := range sources {
				s.end(&sources[i])
			}
			got := make([]string, 3)
			for line := range strings.Lines(out.String()) {
				got[line[0]-'0'] += line[1:]
			}
			for i := range sent {
				if got[i] != sent[i] && (strings.HasSuffix(sent[i], "\n") || got[i] != sent[i]+"\n") {
					t.Fatalf("source %d sent %q, and %q arrived", i, sent[i], got[i])
				}
			}
		})
	})
}
