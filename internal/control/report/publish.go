package report

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/profile"
	"github.com/goshmem/goshmem/internal/shm"
)

// Publish writes the trace and prints the profile, as far as the settings ask.
func Publish(a *shm.Area, s config.Settings, say func(string)) error {
	if !a.Journalled {
		return nil
	}
	journals := make([]profile.Journal, a.PEs)
	for pe := range journals {
		journals[pe] = a.Journal(pe)
	}
	if s.Profile {
		say("profile\n" + profile.Summary(journals))
	}
	if s.Trace == "" {
		return nil
	}
	file, err := os.Create(s.Trace)
	if err != nil {
		return traceError(err)
	}
	dropped, err := profile.WriteTrace(file, journals)
	if dropped > 0 {
		say(fmt.Sprintf("the trace holds each PE's latest events; %d earlier ones were dropped. Raise PGAS_TRACE_MIN to keep fewer and longer ones", dropped))
	}
	return traceError(errors.Join(err, file.Close()))
}

// StartTrace writes a trace with no events. So a bad name fails before the job and
// not after it, and the file is valid even if the job dies before it is filled.
func StartTrace(name string) error {
	if name == "" {
		return nil
	}
	return traceError(os.WriteFile(name, []byte(`{"traceEvents":[]}`+"\n"), 0o666))
}

func traceError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("PGAS_TRACE must name a file that can be written: %w", err)
}

// End prints what closes a job's output: the profile, and last the cause of its end, if that
// has a report. It returns the status to exit with.
func End(a *shm.Area, s config.Settings, cause failure.Failure, say func(string)) (status int) {
	status = cause.Status
	if err := Publish(a, s, say); err != nil {
		say(err.Error())
		status = max(status, 1)
	}
	if text := cause.String(); text != "" {
		say(text)
	}
	if seed, _, simulated := a.Simulation(); simulated && cause.Status != 0 {
		say(fmt.Sprintf("the job ran on %d simulated nodes: %s=%d gives the same delays again", slices.Max(a.Nodes())+1, config.SeedVar, seed))
	}
	return status
}
