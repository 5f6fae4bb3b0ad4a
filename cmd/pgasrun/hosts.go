package main

import (
	"errors"
	"flag"
	"os"
	"strings"

	"github.com/goshmem/goshmem/cmd/pgasrun/internal/hostlist"
	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/launch"
	"github.com/goshmem/goshmem/internal/shm"
)

// hostFlags are the options of a job on several hosts.
type hostFlags struct {
	flags   *flag.FlagSet
	entries []hostlist.Host
}

func defineHostFlags(flags *flag.FlagSet, job *request) *hostFlags {
	h := &hostFlags{flags: flags}
	flags.Func("host", "run on these `hosts`, by ssh, as in a,b or a:4,user@b:2", func(list string) error {
		return h.add(hostlist.Parse(list))
	})
	flags.Func("hostfile", "run on the hosts in this `file`: one on each line, as in a, a:4 or a slots=4", func(name string) error {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }() // it was only read
		return h.add(hostlist.Read(file))
	})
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
	return h
}

func (h *hostFlags) add(entries []hostlist.Host, err error) error {
	h.entries = append(h.entries, entries...)
	return err
}

// place deals the job's PEs to the hosts, if there are any.
func (h *hostFlags) place(job *request) *failure.Failure {
	if h.entries == nil {
		if job.Copy {
			return badUsage("-copy needs -host or -hostfile")
		}
		return nil
	}
	counted := false
	h.flags.Visit(func(f *flag.Flag) { counted = counted || f.Name == "n" || f.Name == "np" })
	if !counted {
		job.PEs = hostlist.Slots(h.entries)
	}
	err := shm.CheckPEs(job.PEs)
	if err == nil {
		job.Hosts, err = hostlist.Deal(h.entries, job.PEs)
	}
	if err != nil {
		return &failure.Failure{Status: launch.StatusUsage, Detail: err.Error()}
	}
	if settings, _ := config.Read(); settings.Simulate > 1 && len(job.Hosts) > 1 { // a bad setting is reported later
		return badUsage("-simulate and %s are for one machine: leave them out, or name one host", config.SimulateVar)
	}
	return nil
}
