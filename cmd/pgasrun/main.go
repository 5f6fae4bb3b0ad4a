// Pgasrun starts a program as a job of several PEs, and supervises it.
//
//	pgasrun -n 4 ./program arguments…
//	pgasrun -host a,b -n 8 ./program arguments…
//	pgasrun -join a:7411 -nodes 2 -node 0 -n 8 ./program arguments…
//
// Run `pgasrun -help` for its options and the environment settings.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/goshmem/goshmem/cmd/pgasrun/internal/cluster"
	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/join"
	"github.com/goshmem/goshmem/internal/launch"
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == cluster.AgentFlag {
		os.Exit(cluster.RunAgent(os.Args[2:]))
	}
	job, refused := parse(os.Args[1:])
	if refused != nil {
		fmt.Fprintln(os.Stderr, "pgasrun:", refused)
		os.Exit(refused.Status)
	}
	switch {
	case job == nil:
	case job.joins:
		os.Exit(join.Run(job.Job, job.counted))
	case job.Hosts != nil:
		os.Exit(cluster.Run(job.Job, job.Options))
	default:
		os.Exit(job.RunInForeground())
	}
}

// request is what the command line asks for.
type request struct {
	launch.Job
	cluster.Options
	joins   bool // by address
	counted bool // by -n
}

func badUsage(format string, args ...any) *failure.Failure {
	return &failure.Failure{Status: launch.StatusUsage, Detail: fmt.Sprintf(format, args...) + "; see pgasrun -help"}
}

// parse returns neither a job nor a refusal if it has printed all that was asked for.
func parse(args []string) (*request, *failure.Failure) {
	var job request
	flags := flag.NewFlagSet("pgasrun", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.IntVar(&job.PEs, "n", 1, "number of PEs, from 1 to 4096; with hosts, by default as many as they have slots")
	flags.IntVar(&job.PEs, "np", 1, "the same as -n")
	flags.BoolVar(&job.Tag, "tag", false, "start each line of output with its PE, as in [3]")
	flags.BoolVar(&job.Bind, "bind", false, "bind each PE to its share of the cores that pgasrun may use")
	flags.DurationVar(&job.Timeout, "timeout", 0, "after this long, print where each PE is and end the job with status 124")
	flags.Func("heap", "cap each PE's heap at this `size`, as in 512m", func(size string) error {
		_, err := config.ParseSize(size)
		return errors.Join(err, os.Setenv(config.HeapSizeVar, size))
	})
	flags.Func("grace", "let PEs run on for this `duration` after SIGTERM, SIGINT or SIGHUP (default 1s)", func(text string) error {
		if grace, err := time.ParseDuration(text); err != nil || grace < 0 {
			return errors.New("not a duration: write one as in 30s or 500ms")
		}
		return os.Setenv(config.GraceVar, text)
	})
	flags.Func("simulate", "behave as this many `nodes`, on a network that delays and reorders all it may", func(text string) error {
		_, err := config.ParseNodes(text)
		return errors.Join(err, os.Setenv(config.SimulateVar, text))
	})
	hosts := defineHostFlags(flags, &job)
	defineJoinFlags(flags)
	debugger := flags.String("debug", "", "run one PE under this `command`, as in 'gdb --args'; it gets the terminal")
	flags.IntVar(&job.Debugged, "debug-pe", 0, "the `PE` that -debug applies to")
	profile := flags.Bool("profile", false, "end with a table of where the time went")
	version := flags.Bool("version", false, "print the version")

	switch err := hosts.parse(args); {
	case errors.Is(err, flag.ErrHelp):
		printHelp(flags)
		return nil, nil
	case err != nil:
		return nil, badUsage("%v", err)
	case *version:
		fmt.Println("pgasrun, of", config.Banner)
		return nil, nil
	case flags.NArg() == 0:
		return nil, badUsage("name a program to run")
	case hosts.namesSeveralPrograms(args):
		return nil, badUsage("a job runs one program, and cannot join several with a colon: have a script choose by PGAS_RANK, or if the colon is the program's argument, put -- before the program")
	case job.Timeout < 0:
		return nil, badUsage("-timeout %v is negative", job.Timeout)
	case *debugger != "" && hosts.named():
		return nil, badUsage("-debug needs the terminal, and so works only without options for hosts: try -simulate")
	case job.Debugged < 0 || job.Debugged >= max(job.PEs, 1):
		return nil, badUsage("-debug-pe %d is no PE in a job of %d", job.Debugged, job.PEs)
	case *profile:
		_ = os.Setenv(config.ProfileVar, "1") // fails only for a malformed name
	}

	var refused *failure.Failure
	job.joins, job.counted = config.JoinAsked() || isGiven(flags, "join", "nodes", "node"), isGiven(flags, "n", "np")
	switch {
	case !job.joins:
		refused = hosts.place(&job)
	case hosts.named() || job.Copy || *debugger != "":
		refused = badUsage("-join and %s are for hosts that start by themselves, and go with no list of hosts, -allocation, -N, -ppn, -map-by, -copy or -debug", config.JoinVar)
	}
	job.Args = flags.Args()
	if refused != nil || job.Hosts != nil && !job.Copy { // each host finds its own program
		return &job, refused
	}
	job.Path, refused = launch.Find(job.Args[0])
	if refused != nil {
		return nil, refused
	}
	if words := strings.Fields(*debugger); len(words) > 0 {
		job.Debugger = words
		job.Debugger[0], refused = launch.Find(words[0])
	}
	return &job, refused
}

func printHelp(flags *flag.FlagSet) {
	fmt.Print("Usage: pgasrun [options] program [arguments]\n\nOptions:\n")
	flags.SetOutput(os.Stdout)
	flags.PrintDefaults()
	fmt.Print("\nEnvironment:\n", config.Help, "\nSIGUSR1 makes pgasrun print where each PE is. It and SIGUSR2 are passed on to the PEs.\n")
}
