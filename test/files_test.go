package test

import (
	"os"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

func TestFilesLeftOpenAreFinished(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	run(t, subject, "left-open", dir).ends(1,
		`pgas: warning: ".*/data" was never closed\n`, `failed: .*the replacement for ".*/draft" was never committed`)
	info, err := os.Stat(dir + "/data")
	testkit.Must(t, err)
	testkit.Equal(t, "size", info.Size(), 3*4<<20)
	run(t, subject, "left-failing", dir).ends(1, "failed: .*write .*/data: file too large")
	run(t, subject, "left-at-exit", dir).ends(0, `warning: ".*/draft" was not closed or committed`)
	left, _ := os.ReadDir(dir)
	testkit.Equal(t, "files", len(left), 1)
}

func TestCloseHidesNoFailureAndWaitsForSlowPEs(t *testing.T) {
	t.Parallel()
	long(t)
	const ownError = "^pgas: PE 1 failed: out of luck\n$"
	cases := []struct {
		subject string
		status  int
		report  string
	}{
		{"error-at-barrier", 1, ownError},
		{"error-at-commit", 1, ownError},
		{"error-at-request", 1, ownError},
		{"error-at-recv", 1, ownError},
		{"error-at-done", 1, ownError},
		{"error-at-helper", 1, ownError},
		{"error-at-lock", 1, ownError},
		{"error-beside-close", 1, ownError},
		{"error-past-many", 1, ownError},
		{"error-left-open", 1, `failed: out of luck\npgas: warning: ".*/draft" was not closed or committed.*\n$`},
		{"panic-past-close", 2, "panic: burst"},
		{"close-skipped", 1, `(?s)PE 1 failed: .*close .*deadlock.*Finalize.*PE 1 +pario.Close`},
		{"slow-listener", 0, "^$"},
		{"slow-deadline", 0, "^$"},
		{"slow-timer", 0, "^$"},
		{"slow-own-message", 0, "^$"},
		{"slow-sender", 0, "^$"},
		{"finalize-recovered", 0, "^$"},
	}
	dir := t.TempDir()
	var jobs []*job
	for _, c := range cases { // they mostly sleep, so all run at once
		jobs = append(jobs, command(t, subject, c.subject, dir).start())
	}
	for i, c := range cases {
		jobs[i].finish().ends(c.status, c.report)
	}
	left, _ := os.ReadDir(dir)
	testkit.Equal(t, "drafts", len(left), 0)
}
