package shm

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/profile"
)

// Journal returns a PE's journal, in a job that keeps them.
func (a *Area) Journal(pe int) profile.Journal {
	return profile.ViewJournal(a.journalMemory(pe), a.PEs)
}

func (a *Area) journalMemory(pe int) []byte {
	size := profile.JournalSize(a.PEs)
	return a.journals[pe*size:][:size]
}

// SaveJournal returns a copy of a PE's journal, for RestoreJournal on another host.
func (a *Area) SaveJournal(pe int) []byte {
	memory := a.journalMemory(pe)
	return bytes.Clone(memory[:len(memory)-a.Journal(pe).Unused()])
}

// RestoreJournal fills the empty journal of a PE on another host.
func (a *Area) RestoreJournal(pe int, saved []byte) { copy(a.journalMemory(pe), saved) }

// Publish writes the trace and prints the profile, as far as the settings ask.
func (a *Area) Publish(s config.Settings, say func(string)) error {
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

// startTrace writes a trace with no events. So a bad name fails before the job and
// not after it, and the file is valid even if the job dies before it is filled.
func startTrace(name string) error {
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
