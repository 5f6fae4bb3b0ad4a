package pgas

import (
	"fmt"
	"os"
	"testing"

	"github.com/goshmem/goshmem/internal/bootstrap"
	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/launch"
)

// Main runs body on every PE and exits with the job's status. It does not return.
//
// If no launcher started the program, Main starts it again on this machine, as many
// times as [PEs] says, and supervises those processes. So code before Main runs in
// the supervisor and in every PE. PEs get the original arguments and working
// directory, and PE 0 gets standard input. Unless GOMAXPROCS is set, the cores
// are divided among them.
//
// With PGAS_JOIN set, the program is one node of a job on several hosts, and Main
// starts that node's share of the PEs. That needs the build tag libfabric.
//
// If body returns an error, the job ends with status 1. Returning nil is a
// collective call of its own kind. In tests, use package pgastest.
func Main(body func(*PE) error, opts ...Option) {
	if !bootstrap.Launched() {
		os.Exit(supervise(newOptions(opts)))
	}
	pe, err := Init(opts...)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(launch.StatusFailed)
	}
	pe.job.WarnIfAlone(newOptions(opts).pes)
	defer pe.recordUnwinding()
	if err := run(pe, body); err != nil {
		pe.Abort(err)
	}
	os.Exit(0)
}

func run(pe *PE, body func(*PE) error) error {
	if err := body(pe); err != nil {
		return err
	}
	pe = process.pe.Load()
	if pe == nil { // the body has finalized
		return nil
	}
	if err := process.teams.Deadlock(); err != nil {
		return err
	}
	pe.enterFinalize()
	return pe.leave()
}

func supervise(o options) (status int) {
	if testing.Testing() {
		panic("pgas: Main would start the whole test binary again: use pgastest.Run under go test")
	}
	job := launch.Job{PEs: o.pes, Args: launch.Args, Dir: launch.Dir}
	if config.JoinAsked() {
		return joinByAddress(job, o.counted)
	}
	return job.RunInForeground()
}

// recordUnwinding writes a panic to the abort record, and lets it go on to
// print its trace and end the process.
func (pe *PE) recordUnwinding() {
	process.teams.AbandonResources()
	if !diag.Panicking() {
		pe.job.Fail("the body called runtime.Goexit")
	}
	const panicStatus = 2
	pe.job.RecordCrash(panicStatus, fmt.Sprintf("PE %d panicked", pe.Rank()))
}
