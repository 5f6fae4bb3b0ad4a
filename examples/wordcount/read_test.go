package main

import (
	"strings"
	"testing"
)

func TestAFailedSeekIsReportedOnce(t *testing.T) {
	// Linux calls this a regular file, but cannot seek to its end.
	err := readWords("/proc/version", 0, 2, func(string) {})
	if err == nil || !strings.HasPrefix(err.Error(), "seek ") {
		t.Skip("no file here refuses a seek:", err)
	}
	if strings.Count(err.Error(), "seek ") != 1 {
		t.Errorf("the error repeats itself: %q", err)
	}
}
