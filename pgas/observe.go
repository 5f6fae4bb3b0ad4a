package pgas

import (
	"time"

	"github.com/goshmem/goshmem/internal/profile"
)

// Event is a blocking call that has returned: a barrier, collective, allocation,
// wait, lock, message or file access. In a program built with `-tags pgastraffic`,
// each put, get and atomic is one too.
type Event struct {
	// Kind names the call, as in "Barrier", "wait.Until" and "collective.Reduce".
	Kind string
	// Team is the team of a collective or message, or nil.
	Team *Team
	// Peer is the world rank of the PE that the call waited for or reached, or -1:
	// the last to enter a collective, a lock's holder, the other end of a transfer,
	// the PE whose put or atomic ended a wait.
	Peer int
	// Bytes is the size of the caller's data.
	Bytes int
	// Start and End are on a clock that all PEs share.
	Start, End time.Time
}

// Observe has observer told of every [Event], on the goroutine that made the call,
// so perhaps on several at once. It must make no call that is itself an Event.
// All PEs should observe, or Peer is unreliable for collectives.
func Observe(observer func(Event)) Option {
	return func(o *options) { o.observers = append(o.observers, observer) }
}

// Region marks a phase of the program for the profile and the trace, until end is called:
//
//	defer pe.Region("exchange")()
//
// Regions may nest, and any goroutine may have some. Only the first 64 bytes of the
// name count. In a job that is neither profiled nor traced, Region does nothing.
func (pe *PE) Region(name string) (end func()) {
	if recorder := pe.job.Recorder; recorder != nil {
		return recorder.Region(name)
	}
	return noRegion
}

func noRegion() {}

func (pe *PE) startObserving(observers []func(Event)) (err error) {
	var all []func(profile.Event)
	if pe.job.Area.Journalled && pe.job.Recorder == nil {
		pe.job.Recorder = pe.job.Area.Journal(pe.Rank()).Open(pe.job.Settings.TraceMin)
	}
	for _, observer := range observers {
		all = append(all, func(e profile.Event) {
			observer(Event{e.Kind, (*Team)(process.teams.ByID(e.Team)), e.Peer, e.Bytes, time.Unix(0, int64(e.Start)), time.Unix(0, int64(e.End))})
		})
	}
	pe.stopObservers = profile.Observe(pe.job.Recorder, all)
	pe.stopProfiles, err = profile.StartPprof(pe.job.Settings.Pprof, pe.Rank())
	return err
}

func (pe *PE) stopObserving() error {
	pe.stopObservers()
	return pe.stopProfiles()
}
