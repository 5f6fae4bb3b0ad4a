package diag

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/mem"
)

const (
	maxSites      = 512
	maxRecords    = 1 << 16 // of one PE
	maxJobRecords = 1 << 22
)

// Journal is a view of one PE's events and their totals, the source of traces and profiles.
type Journal struct {
	*totals
	waitedFor []time.Duration // by peer
	traffic   []atomic.Int64  // bytes, by peer
	records   []record        // a circular buffer of the latest events
}

type totals struct {
	opened, latest time.Duration
	recorded       atomic.Int64 // incremented once a record is whole
	siteCount      int
	sites          [maxSites]site
}

// site sums the events of one kind from one call site. The last takes any overflow.
type site struct {
	kind  [40]byte
	where [64]byte
	calls int
	time  time.Duration
}

type record struct {
	start, end  time.Duration
	team, bytes int
	site, peer  int32
}

func capacity(pes int) int { return min(maxRecords, maxJobRecords/pes) }

// JournalSize returns the bytes of one PE's journal in a job of the given size.
func JournalSize(pes int) int {
	return alloc.RoundUp(mem.Size[totals]()+16*pes+capacity(pes)*mem.Size[record](), alloc.Granule)
}

// ViewJournal returns the journal that lies in memory, which is JournalSize(pes) long.
func ViewJournal(memory []byte, pes int) Journal {
	tables := memory[mem.Size[totals]():]
	return Journal{
		totals:    mem.At[totals](memory),
		waitedFor: mem.Slice[time.Duration](tables)[:pes],
		traffic:   mem.Slice[atomic.Int64](tables)[pes:][:pes],
		records:   mem.Slice[record](tables[16*pes:])[:capacity(pes)],
	}
}

// Unused returns how many bytes at the end of the journal's memory hold nothing.
func (j Journal) Unused() int {
	return max(len(j.records)-int(j.recorded.Load()), 0) * mem.Size[record]()
}

// Recorder writes a PE's own journal.
type Recorder struct {
	journal Journal
	mu      sync.Mutex
	byStack map[origin]int
	byName  map[[2]string]int
}

type origin struct {
	kind  string
	stack Stack
}

// Open starts the clock of the PE's profile, and the counting of its traffic.
func (j Journal) Open() *Recorder {
	j.opened = host.Now()
	j.latest = j.opened
	process.traffic = j.traffic
	return &Recorder{journal: j, byStack: map[origin]int{}, byName: map[[2]string]int{}}
}

// Record adds an event. It must run on the goroutine that made the call.
func (r *Recorder) Record(e Event) {
	from := origin{e.Kind, Here()}
	r.mu.Lock()
	defer r.mu.Unlock()
	j, index := r.journal, r.siteOf(from)
	j.sites[index].calls++
	j.sites[index].time += e.End - e.Start
	if e.Peer != None {
		j.waitedFor[e.Peer] += e.End - e.Start
	}
	j.latest = max(j.latest, e.End)
	j.records[int(j.recorded.Load())%len(j.records)] = record{e.Start, e.End, e.Team, e.Bytes, int32(index), int32(e.Peer)}
	j.recorded.Add(1)
}

func (r *Recorder) siteOf(from origin) int {
	if index, ok := r.byStack[from]; ok {
		return index
	}
	name := [2]string{from.kind, from.stack.String()}
	index, ok := r.byName[name]
	if !ok {
		index = min(r.journal.siteCount, maxSites-1)
		if index == maxSites-1 {
			name = [2]string{"other", "-"}
		}
		mem.SetText(r.journal.sites[index].kind[:], name[0])
		mem.SetText(r.journal.sites[index].where[:], name[1])
		r.journal.siteCount, r.byName[name] = index+1, index
	}
	if len(r.byStack) >= 16*maxSites { // recursion can make any number of stacks
		clear(r.byStack)
	}
	r.byStack[from] = index
	return index
}

// kept returns the records that are sure to be whole, and how many others there were.
func (j Journal) kept() (records []record, dropped int) {
	recorded := int(j.recorded.Load())
	dropped = max(recorded-(len(j.records)-1), 0) // the oldest may be half overwritten
	for i := dropped; i < recorded; i++ {
		records = append(records, j.records[i%len(j.records)])
	}
	return records, dropped
}
