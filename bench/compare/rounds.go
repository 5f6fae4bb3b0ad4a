package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os/exec"
	"path"
	"slices"
	"strings"
	"time"
)

// runRounds fills in the table. Each round starts a group with a different job, so that
// no side always runs first.
func (t *table) runRounds(ctx context.Context, groups [][]job) error {
	for round := range t.Rounds {
		start := time.Now()
		for _, jobs := range groups {
			for i := range jobs {
				if err := t.runJob(ctx, round, jobs[(round+i)%len(jobs)]); err != nil {
					return err
				}
			}
		}
		log.Printf("round %d/%d took %.1f s", round+1, t.Rounds, time.Since(start).Seconds())
	}
	for _, r := range t.Rows {
		r.summarise()
	}
	return nil
}

// runJob records a job's times. A peer's failure is noted, and one of ours ends the comparison.
func (t *table) runJob(ctx context.Context, round int, j job) error {
	times, err := j.measure(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if !slices.Contains(t.Sides, j.name) {
		t.Sides = append(t.Sides, j.name)
	}
	var missing []string
	for _, r := range j.rows {
		found := false
		for _, timed := range times {
			if timed.name == r.Workload.counterpart(j.api) {
				r.add(round, j.name, timed.nanoseconds)
				found = true
			}
		}
		if !found {
			missing = append(missing, r.Label)
		}
	}
	if err == nil {
		return nil
	}

	var stderr []byte
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		stderr = exit.Stderr
	}
	if !isPeer(j.name) {
		return fmt.Errorf("%s: %s: %w\n%s", j.name, path.Base(j.program), err, stderr)
	}
	failure := fmt.Sprintf("%s failed (%v) after it had printed its times, which count.", peerNames[j.name], err)
	if missing != nil {
		failure = fmt.Sprintf("%s failed (%v) with no time for %s.", peerNames[j.name], err, strings.Join(missing, ", "))
	}
	if !slices.Contains(t.Failures, failure) {
		t.Failures = append(t.Failures, failure)
		cause, _, _ := bytes.Cut(stderr, []byte("\n"))
		log.Printf("%s It said: %s", failure, cause)
	}
	return nil
}
