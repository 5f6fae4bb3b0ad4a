package profile

import (
	"cmp"
	"fmt"
	"runtime/metrics"
	"strings"
	"sync"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/mem"
)

// Recorder writes a PE's own journal.
//
// A PE waits while all its active goroutines are in calls. The calls are counted as they
// begin and end. The active goroutines, those in calls and those at work, are counted by
// a census now and then. So a listener in msg.Recv does not make a busy PE a waiting one.
type Recorder struct {
	journal  Journal
	shortest time.Duration // event for the trace

	mu            sync.Mutex
	calls, active int
	vacant        []int // indices in journal.unfinished
	byStack       map[diag.Stack]place
	byName        map[siteName]uint16
	callsFrom     map[string]*int              // how many calls are in progress, by the place in the program that made them
	room          struct{ calls, regions int } // for more sites

	loneAt uint64 // how many goroutines had been created when a census last found the program with one
}

// place is what a stack tells.
type place struct {
	where  string
	onInit bool
	calls  *int // in progress from that place; nil on a goroutine of the library's own
}

type siteName struct {
	name, where string
	isRegion    bool
}

// span is a call or region in progress.
type span struct {
	record
	slot  int  // in journal.unfinished, or None if that was full
	calls *int // of its place, if it is a call
}

// Open starts the clock of the PE's profile. Events
// shorter than the given time count in the profile, but stay out of the trace.
func (j Journal) Open(shortest time.Duration) *Recorder {
	j.opened = host.Now()
	j.latest = j.opened
	j.samples.start(j.opened)
	r := &Recorder{journal: j, shortest: shortest, active: 1, byStack: map[diag.Stack]place{}, byName: map[siteName]uint16{}, callsFrom: map[string]*int{}}
	r.room.calls, r.room.regions = maxCallSites-1, maxRegionSites-1 // the last takes any overflow
	for slot := range maxUnfinished {
		r.vacant = append(r.vacant, slot)
	}
	return r
}

// Region begins a named part of the program, and returns the function that ends it.
func (r *Recorder) Region(name string) (end func()) {
	stack := diag.Here()
	r.mu.Lock()
	defer r.mu.Unlock()
	s, ended := r.begin(r.recordOf(name[:min(len(name), len(site{}.name))], true, r.placeOf(stack))), false
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if !ended {
			ended = true
			r.end(s, host.Now())
			r.journal.sites[s.site].waiting += r.journal.waiting - s.waited
		}
	}
}

func (r *Recorder) beginCall(kind string) span {
	stack := diag.Here()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.beginCallAt(kind, r.placeOf(stack))
}

func (r *Recorder) beginCallAt(kind string, at place) span {
	s := r.begin(r.recordOf(kind, false, at))
	r.calls++
	if at.calls != nil {
		s.calls = at.calls
		*s.calls++
	}
	return s
}

// beginWait is beginCall, unless the wait is the library's own or part of a call that counts
// already. Such a call was made from the same place in the program.
func (r *Recorder) beginWait(kind string) (s span, counts bool) {
	stack := diag.Here()
	r.mu.Lock()
	defer r.mu.Unlock()
	at := r.placeOf(stack)
	if at.calls == nil || *at.calls > 0 {
		return span{}, false
	}
	return r.beginCallAt(kind, place{at.where, at.onInit, nil}), true
}

func (r *Recorder) endCall(c *Call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c.span.team, c.span.peer, c.span.bytes = c.Team, int32(c.Peer), c.Bytes
	r.end(c.span, c.End)
	r.calls--
	if c.span.calls != nil {
		*c.span.calls--
	}
	r.journal.samples.attribute(c.Start, c.End, c.Awaited)
}

func (r *Recorder) addCalls(n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.advance(host.Now())
	r.calls += n
}

func (r *Recorder) addWork(e Event) {
	stack := diag.Here()
	r.mu.Lock()
	defer r.mu.Unlock()
	work := r.recordOf(e.Kind, false, r.placeOf(stack))
	work.start, work.team, work.peer, work.bytes = e.Start, e.Team, int32(e.Peer), e.Bytes
	r.end(span{record: work, slot: None}, e.End)
}

func (r *Recorder) begin(event record) span {
	event.start = host.Now()
	r.advance(event.start)
	event.waited = r.journal.waiting
	s := span{record: event, slot: None}
	if last := len(r.vacant) - 1; last >= 0 {
		s.slot, r.vacant = r.vacant[last], r.vacant[:last]
		r.journal.unfinished[s.slot] = s.record
	}
	return s
}

func (r *Recorder) end(s span, now time.Duration) {
	j := r.journal
	r.advance(now)
	if s.slot != None {
		j.unfinished[s.slot].start = 0
		r.vacant = append(r.vacant, s.slot)
	}
	j.sites[s.site].calls++
	j.sites[s.site].time += now - s.start
	if now-s.start < r.shortest {
		j.tooShort++
		return
	}
	s.end = now
	j.records[int(j.recorded.Load())%len(j.records)] = s.record
	j.recorded.Add(1)
}

// advance accounts for the time since the PE's state last changed.
func (r *Recorder) advance(now time.Duration) {
	j := r.journal
	if now <= j.latest {
		return
	}
	j.samples.reach(now)
	if r.calls >= r.active {
		j.waiting += now - j.latest
		j.samples.markWaiting(j.latest, now)
	}
	j.latest = now
}

// placeOf must run on the goroutine whose stack it is.
func (r *Recorder) placeOf(stack diag.Stack) place {
	at, known := r.byStack[stack]
	if known {
		return at
	}
	if len(r.byStack) >= 16*maxCallSites { // recursion can make any number of stacks
		clear(r.byStack)
	}
	at = place{where: stack.String(), onInit: diag.OnInitGoroutine()}
	caller := at.where
	if diag.IsForeign() && stack[0] != 0 { // the program may have no line numbers
		caller = fmt.Sprint(stack[0])
	}
	if caller != "-" {
		at.calls = cmp.Or(r.callsFrom[caller], new(int))
		r.callsFrom[caller] = at.calls
	}
	r.byStack[stack] = at
	return at
}

// recordOf starts a record.
func (r *Recorder) recordOf(name string, isRegion bool, at place) record {
	return record{team: None, peer: None, site: r.siteOf(siteName{name, at.where, isRegion}), onInit: at.onInit}
}

func (r *Recorder) siteOf(name siteName) uint16 {
	if index, ok := r.byName[name]; ok {
		return index
	}
	room := &r.room.calls
	if name.isRegion {
		room = &r.room.regions
	}
	other := siteName{"other", "-", name.isRegion}
	if *room <= 0 && name != other {
		return r.siteOf(other)
	}
	*room--
	name.name = strings.Clone(name.name) // it may be the start of a long text
	index := r.journal.siteCount
	s := &r.journal.sites[index]
	mem.SetText(s.name[:], name.name)
	diag.SetSite(s.where[:], name.where)
	s.isRegion = name.isRegion
	r.journal.siteCount, r.byName[name] = index+1, uint16(index)
	return uint16(index)
}

// startSampling takes the census, and keeps the journal's clock going in case the PE is killed.
func (r *Recorder) startSampling() (stop func()) {
	period := 10*time.Millisecond + time.Duration(len(r.journal.traffic))*100*time.Microsecond // a thousand PEs must not fill a core
	done, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticks := time.NewTicker(period)
		defer ticks.Stop()
		for censusAt := host.Now(); ; {
			select {
			case <-done:
				return
			case <-ticks.C:
			}
			if now := host.Now(); now >= censusAt {
				cpu := host.CPUTime()
				r.countActive()
				censusAt = now + diag.CensusPause(now, cpu)
			}
			r.mu.Lock()
			r.advance(host.Now())
			r.mu.Unlock()
		}
	}()
	return func() {
		close(done)
		<-stopped
	}
}

func (r *Recorder) countActive() {
	created := []metrics.Sample{{Name: "/sched/goroutines-created:goroutines"}}
	metrics.Read(created)
	if created[0].Value.Uint64() == r.loneAt {
		return // which spares most programs the census
	}
	c := diag.TakeCensus()
	if c.All == 1 && !diag.IsForeign() {
		r.loneAt = created[0].Value.Uint64()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.InCalls > 0 {
		r.active = c.InCalls + c.Working
	} else { // the workers of a parallel loop will have ended by the next call
		r.active = max(min(r.active, c.Working), 1)
	}
}
