package shm

import (
	"bytes"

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
