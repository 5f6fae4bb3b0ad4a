package main

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

//go:embed peers programs
var sources embed.FS

// job is one run of a side's program, for the rows of one group.
type job struct {
	side
	program string
	rows    []*row
	measure func(context.Context) ([]timing, error)
}

type timing struct {
	name        string
	nanoseconds float64
}

// runs reports whether one of the side's programs has a time for r.
func (s side) runs(program string, r *row) bool {
	switch {
	case s.api == goAPI:
		return r.Section != wholePrograms
	case r.Section == wholePrograms:
		return path.Base(program) == string(r.Workload)
	case r.Workload == startToExit:
		return strings.HasSuffix(program, "_empty")
	}
	source, _ := sources.ReadFile(program + ".c") // embedded
	return bytes.Contains(source, fmt.Appendf(nil, "MEASURE(%q", r.Workload.counterpart(s.api)))
}

// plan returns the jobs that the rows need, group by group.
func plan(sides []side, rows []*row) (groups [][]job) {
	var seen []string
	for _, first := range rows {
		if slices.Contains(seen, first.group()) {
			continue
		}
		seen = append(seen, first.group())
		var jobs []job
		for _, s := range sides {
			for _, program := range s.programs {
				own := slices.DeleteFunc(slices.Clone(rows), func(r *row) bool { return r.group() != first.group() || !s.runs(program, r) })
				if len(own) > 0 {
					jobs = append(jobs, job{side: s, program: program, rows: own})
				}
			}
		}
		groups = append(groups, jobs)
	}
	return groups
}

// prepare builds what the rows need, and returns the jobs of the sides that are installed.
func (c config) prepare(ctx context.Context, sides []side, rows []*row) ([][]job, error) {
	if err := c.buildOurs(ctx, slices.Concat(plan(sides, rows)...)); err != nil {
		return nil, err
	}
	sides = slices.DeleteFunc(sides, func(s side) bool {
		_, err := exec.LookPath(s.compiler)
		if err != nil && isPeer(s.name) {
			log.Printf("leaving out %s: %s is not installed", s.name, s.compiler)
		}
		return err != nil
	})
	groups := plan(sides, rows)
	for g, jobs := range groups {
		for i, j := range jobs {
			binary, err := c.build(ctx, j)
			if err != nil {
				return nil, err
			}
			words := slices.Concat(j.launcher, []string{binary}, c.arguments(j))
			jobs[i].measure = func(ctx context.Context) ([]timing, error) { return c.measure(ctx, words, j.rows[0].Workload) }
		}
		if len(jobs) > 0 && jobs[0].rows[0].Workload == "ring_hop" && c.hosts == 1 {
			groups[g] = append(jobs, rings(c.pes, jobs[0].rows[0])...)
		}
	}
	return groups, nil
}

// buildOurs builds the launcher and bench, and installs the C library if a job needs it.
func (c config) buildOurs(ctx context.Context, jobs []job) error {
	const module = "github.com/goshmem/goshmem/"
	tags := "-tags="
	if c.hosts > 1 {
		tags += "libfabric"
	}
	if output, err := c.command(ctx, "go", "build", tags, "-o", c.dir+"/", module+"bench", module+"cmd/pgasrun").CombinedOutput(); err != nil {
		return fmt.Errorf("build the benchmark, which needs the repository as working directory: %w: %s", err, output)
	}
	if slices.ContainsFunc(jobs, func(j job) bool { return j.name == oursC }) {
		if output, err := c.command(ctx, "scripts/install", c.dir).CombinedOutput(); err != nil {
			log.Printf("leaving out %s: cannot build our C library: %v: %s", oursC, err, output)
		}
	}
	return nil
}

// build returns the job's executable.
func (c config) build(ctx context.Context, j job) (string, error) {
	if j.api == goAPI {
		return filepath.Join(c.dir, j.program), nil
	}
	binary := filepath.Join(c.dir, j.name+"-"+path.Base(j.program))
	if output, err := c.command(ctx, j.compiler, "-O2", filepath.Join(c.dir, j.program+".c"), "-o", binary, "-lm").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s for %s: %w: %s", j.program, j.name, err, output)
	}
	return binary, nil
}

// smallSizes shorten the whole programs where communication takes a hundred times as long.
var smallSizes = map[workload]string{"stencil": "3000", "bucket_sort": "25", "histogram": "200000"}

func (c config) arguments(j job) []string {
	var names []string
	for _, r := range j.rows {
		names = append(names, r.Workload.counterpart(j.api))
	}
	switch first := j.rows[0]; {
	case j.api == goAPI && first.Workload == startToExit:
		return []string{"-n", fmt.Sprint(c.pes), "-empty"}
	case j.api == goAPI:
		return []string{"-n", fmt.Sprint(c.pes), "-only", strings.Join(names, ",")}
	case first.Section == wholePrograms && (c.hosts > 1 || c.busy):
		return []string{smallSizes[first.Workload]}
	case first.Section == wholePrograms || first.Workload == startToExit:
		return nil
	}
	return names
}

// measure runs a job, and returns the times that count even if it fails.
func (c config) measure(ctx context.Context, words []string, first workload) ([]timing, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	command := c.command(ctx, words...)
	start := time.Now()
	output, err := command.Output()
	return score(first, output, time.Since(start), err), err
}

// score returns the times that count from one job. An empty job counts only if it
// succeeded. The others print each workload once it has finished, so those count
// even if the peer then crashes, as OSHMEM 4 does in shmem_finalize.
func score(first workload, output []byte, took time.Duration, failure error) []timing {
	switch {
	case first != startToExit:
		return parse(output)
	case failure != nil:
		return nil
	}
	return []timing{{string(startToExit), float64(took)}}
}

func (c config) command(ctx context.Context, words ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) } // so that a launcher ends its ranks
	command.WaitDelay = 5 * time.Second
	command.Env = append(os.Environ(), "BENCH_FILE="+filepath.Join(c.dir, "file"),
		"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_CC=gcc", "OSHMEM_CC=gcc", "SHMEM_CC=gcc",
		"UCX_TLS=sm,self", "OMPI_MCA_oob_tcp_if_include=lo",
		"OMPI_MCA_odls_base_sigkill_timeout=0") // or the launcher idles for seconds after each crash
	return command
}

func parse(output []byte) (times []timing) {
	for line := range strings.Lines(string(output)) {
		if words := strings.Fields(line); len(words) == 2 {
			if nanoseconds, err := strconv.ParseFloat(words[1], 64); err == nil {
				times = append(times, timing{words[0], nanoseconds})
			}
		}
	}
	return times
}
