package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestAnInterruptionDoesNotKeepBatchesShort(t *testing.T) {
	calls := 0
	times, runs := workload{runs: 1000}.schedule(false).sample(func(runs int) time.Duration {
		calls++
		if calls == 3 {
			return 50 * time.Millisecond
		}
		return time.Duration(runs) * 100 * time.Microsecond
	})
	if len(times) != 8 || runs != 128 || times[0] != 12800*time.Microsecond {
		t.Errorf("got batches of %d runs, which took %v", runs, times)
	}
}

func TestTheCProgramsHaveOurSchedule(t *testing.T) {
	runs := map[string]string{}
	for _, w := range reference() {
		runs[strings.Replace(w.name, "/private", "", 1)] = fmt.Sprint(w.runs)
	}
	files, _ := filepath.Glob("compare/peers/*") // the pattern is well formed
	var sources []byte
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		sources = append(sources, source...)
	}
	for _, loop := range regexp.MustCompile(`MEASURE\("(.*?)", (\d+)`).FindAllStringSubmatch(string(sources), -1) {
		if name, most := loop[1], loop[2]; most != runs[name] {
			t.Errorf("a batch of %s has up to %s runs in C, and %q in Go", name, most, runs[name])
		}
	}
	s := workload{}.schedule(false)
	for _, want := range []string{
		fmt.Sprintf("MOST_BATCHES = %d ", s.most),
		fmt.Sprintf("BATCH_NS = %de6, TOTAL_NS = %de6;", s.batch.Milliseconds(), s.total.Milliseconds()),
	} {
		if !strings.Contains(string(sources), want) {
			t.Errorf("timing.h should have %q", want)
		}
	}
}
