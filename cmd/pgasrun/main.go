// Pgasrun starts a program as a job of several PEs, and supervises it.
//
//	pgasrun -n 4 ./program arguments…
//
// Run `pgasrun -help` for its options and the environment settings.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/launch"
)

func main() {
	job, refused := parse(os.Args[1:])
	if refused != nil {
		fmt.Fprintln(os.Stderr, "pgasrun:", refused.reason)
		os.Exit(refused.status)
	}
	if job != nil {
		os.Exit(job.RunInForeground())
	}
}

// refusal is the reason why the job cannot start, and the status to exit with.
type refusal struct {
	status int
	reason string
}

func badUsage(format string, args ...any) *refusal {
	return &refusal{launch.StatusUsage, fmt.Sprintf(format, args...) + "; see pgasrun -help"}
}

// parse returns neither a job nor a refusal if it has printed all that was asked for.
func parse(args []string) (*launch.Job, *refusal) {
	var job launch.Job
	flags := flag.NewFlagSet("pgasrun", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.IntVar(&job.PEs, "n", 1, "number of PEs, from 1 to 4096")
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
	debugger := flags.String("debug", "", "run one PE under this `command`, as in 'gdb --args'; it gets the terminal")
	flags.IntVar(&job.Debugged, "debug-pe", 0, "the `PE` that -debug applies to")
	profile := flags.Bool("profile", false, "end with a table of where the time went")
	version := flags.Bool("version", false, "print the version")

	switch err := flags.Parse(args); {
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
	case job.Timeout < 0:
		return nil, badUsage("-timeout %v is negative", job.Timeout)
	case job.Debugged < 0 || job.Debugged >= max(job.PEs, 1):
		return nil, badUsage("-debug-pe %d is no PE in a job of %d", job.Debugged, job.PEs)
	case *profile:
		_ = os.Setenv(config.ProfileVar, "1") // fails only for a malformed name
	}

	var refused *refusal
	job.Args = flags.Args()
	job.Path, refused = find(job.Args[0])
	if refused != nil {
		return nil, refused
	}
	if words := strings.Fields(*debugger); len(words) > 0 {
		job.Debugger = words
		job.Debugger[0], refused = find(words[0])
	}
	return &job, refused
}

func printHelp(flags *flag.FlagSet) {
	fmt.Print("Usage: pgasrun [options] program [arguments]\n\nOptions:\n")
	flags.SetOutput(os.Stdout)
	flags.PrintDefaults()
	fmt.Print("\nEnvironment:\n", config.Help, "\nSIGUSR1 makes pgasrun print where each PE is. It and SIGUSR2 are passed on to the PEs.\n")
}

// find looks a program up as the shell does.
func find(program string) (string, *refusal) {
	path, err := exec.LookPath(program)
	switch {
	case err == nil:
		return path, nil
	case errors.Is(err, fs.ErrNotExist):
		return "", &refusal{launch.StatusNotFound, program + " was not found: check the path"}
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, exec.ErrDot):
		return "", &refusal{launch.StatusNotFound, fmt.Sprintf("%s was not found on PATH: for a program in this folder, write ./%[1]s", program)}
	}
	return "", &refusal{launch.StatusCannot, fmt.Sprintf("%s is not executable (%v): name a file with execute permission", program, errors.Unwrap(err))}
}
