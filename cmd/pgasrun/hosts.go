package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/goshmem/goshmem/cmd/pgasrun/internal/hostlist"
	"github.com/goshmem/goshmem/internal/bootstrap"
	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/launch"
	"github.com/goshmem/goshmem/internal/shm"
)

// hostFlags are the options of a job on several hosts.
type hostFlags struct {
	flags      *flag.FlagSet
	takeSecond func(argument string) error // of the option at which parsing has stopped

	list               hostlist.List
	listed, allocation bool
	perHost            int
	mapping            hostlist.Mapping
	mapped             bool // by -map-by
}

func defineHostFlags(flags *flag.FlagSet, job *request) *hostFlags {
	h := &hostFlags{flags: flags}
	flags.Func("host", "run on these `hosts`, by ssh, as in a,b or a:4,user@b:2 or n[01-04]", func(list string) error {
		h.listed = true
		return h.list.Parse(list)
	})
	flags.Func("hostfile", "run on the hosts in this `file`: one on each line, as in a, a:4 or a slots=4", func(name string) error {
		h.listed = true
		return h.list.ReadFile(name)
	})
	flags.BoolVar(&h.allocation, "allocation", false, "run on the hosts that Slurm, PBS, Grid Engine or LSF has given this batch job")
	flags.BoolVar(&job.Copy, "copy", false, "send pgasrun and the program to the hosts, and remove them afterwards")
	flags.Func("x", "pass this `variable` to the hosts too; NAME=value also sets it", func(text string) error {
		name, value, sets := strings.Cut(text, "=")
		job.Exports = append(job.Exports, name)
		if sets {
			return os.Setenv(name, value)
		}
		if _, isSet := os.LookupEnv(name); !isSet {
			return errors.New("it is not set: export it, or write NAME=value")
		}
		return nil
	})
	h.defineMPIFlags(job)
	return h
}

// named reports whether the options ask for hosts, of a list or of an allocation.
func (h *hostFlags) named() bool { return h.listed || h.allocation || h.perHost > 0 || h.mapped }

func warn(format string, args ...any) { fmt.Fprintf(os.Stderr, "pgasrun: "+format+"\n", args...) }

// place deals the job's PEs to the hosts, if there are any.
func (h *hostFlags) place(job *request) *failure.Failure {
	entries, variable := h.list.Entries, ""
	if h.named() && !h.listed {
		var err error
		entries, variable, err = hostlist.Allocation()
		if err != nil {
			return badUsage("%v", err)
		}
	}
	switch {
	case h.allocation && h.listed:
		return badUsage("-allocation and a list of hosts both say where to run: keep one")
	case h.allocation && variable == "":
		return badUsage("-allocation finds no batch job of Slurm, PBS, Grid Engine or LSF: run it inside one, or use -host")
	case variable != "" && h.perHost == 0 && !h.mapping.Oversubscribe && job.PEs > max(hostlist.Slots(entries), 1):
		return badUsage("the batch job has %d slots, too few for %d PEs: ask the batch system for more, or add -N or -oversubscribe", hostlist.Slots(entries), job.PEs)
	case h.listed || variable != "":
		job.Srun = variable == hostlist.SlurmVar
		return h.deal(job, entries)
	case job.Copy:
		return badUsage("-copy needs -host, -hostfile or -allocation")
	case h.perHost > 0: // on this machine, which needs no login
		refused := h.deal(job, []hostlist.Host{{Name: "localhost"}})
		job.Placement = hostlist.Placement{}
		return refused
	}
	if job.PEs > 1 || !job.counted {
		warnOfUnusedHosts(job.PEs)
	}
	return nil
}

func (h *hostFlags) deal(job *request, entries []hostlist.Host) *failure.Failure {
	if h.perHost > 0 {
		entries = hostlist.Distinct(entries)
		for i := range entries {
			entries[i].PEs = h.perHost
		}
	}
	if !job.counted {
		job.PEs = max(hostlist.Slots(entries), 1) // Deal refuses a list with no slot
	}
	err := shm.CheckPEs(job.PEs)
	if err == nil {
		job.Placement, err = hostlist.Deal(entries, job.PEs, h.mapping)
	}
	if err != nil {
		return &failure.Failure{Status: launch.StatusUsage, Detail: err.Error()}
	}
	if settings, _ := config.Read(); settings.Simulate > 1 && len(job.Hosts) > 1 { // a bad setting is reported later
		return badUsage("-simulate and %s are for one machine: leave them out, or name one host", config.SimulateVar)
	}
	return nil
}

// warnOfUnusedHosts is for those who expect mpirun's habit of using a whole allocation. A pgasrun
// that a launcher has placed is where it should be, unless that is in the shell of `srun --pty`.
func warnOfUnusedHosts(pes int) {
	if bootstrap.Launched() && os.Getenv("SLURM_PTY_PORT") == "" {
		return
	}
	if hosts, variable, _ := hostlist.Allocation(); len(hosts) > 1 { // a job that stays here need not be able to read it
		all := fmt.Sprintf("all %d PEs run", pes)
		if pes == 1 {
			all = "one PE runs"
		}
		warn("%s on this host, although %s names %d: add -allocation to use them", all, variable, len(hosts))
	}
}
