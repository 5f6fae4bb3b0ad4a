package profile

import (
	"sync/atomic"
	"time"

	"github.com/goshmem/goshmem/internal/alloc"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/mem"
)

const (
	maxCallSites   = 512
	maxRegionSites = 256
	maxUnfinished  = 256
	maxRecords     = 1 << 16 // of one PE
	maxJobRecords  = 1 << 22
)

// Journal is a view of one PE's events and their totals, the source of traces and profiles.
type Journal struct {
	*totals
	traffic []atomic.Int64 // bytes, by peer
	records []record       // a circular buffer of the latest events
}

type totals struct {
	opened, latest time.Duration // latest is when the PE was last known to live
	waiting        time.Duration // until then
	recorded       atomic.Int64  // incremented once a record is whole
	moved          atomic.Bool   // traffic has an entry
	tooShort       int           // events that were not recorded
	samples        samples
	unfinished     [maxUnfinished]record // a vacant one starts at 0
	siteCount      int
	sites          [maxCallSites + maxRegionSites]site
}

// site sums the calls of one kind, or the regions of one name, that began at one call site.
type site struct {
	name     [64]byte
	where    [128]byte
	isRegion bool
	calls    int
	time     time.Duration
	waiting  time.Duration // of a region: how long the PE waited meanwhile
}

// record is a call or a region.
type record struct {
	start, end time.Duration
	bytes      int           // of a call
	waited     time.Duration // of a region: the PE's waiting time at its start
	team       int
	peer       int32
	site       uint16
	onInit     bool // it is on the goroutine that called Init
}

func capacity(pes int) int { return min(maxRecords, maxJobRecords/pes) }

// JournalSize returns the bytes of one PE's journal in a job of the given size.
func JournalSize(pes int) int {
	return alloc.RoundUp(mem.Size[totals]()+8*pes+capacity(pes)*mem.Size[record](), alloc.Granule)
}

// ViewJournal returns the journal that lies in memory, which is JournalSize(pes) long.
func ViewJournal(memory []byte, pes int) Journal {
	tables := memory[mem.Size[totals]():]
	return Journal{
		totals:  mem.At[totals](memory),
		traffic: mem.Slice[atomic.Int64](tables)[:pes],
		records: mem.Slice[record](tables[8*pes:])[:capacity(pes)],
	}
}

// Unused returns how many bytes at the end of the journal's memory hold nothing.
func (j Journal) Unused() int {
	return max(len(j.records)-int(j.recorded.Load()), 0) * mem.Size[record]()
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

// cutShort returns the calls and regions that never ended, as lasting while the PE lived.
func (j Journal) cutShort() (records []record) {
	for _, r := range j.unfinished {
		if r.start != 0 {
			r.end = max(r.start, j.latest)
			records = append(records, r)
		}
	}
	return records
}

// shortSites returns the function that names the journals' call sites in a report.
func shortSites(journals []Journal) func(*site) string {
	short := diag.Shortener{}
	for _, j := range journals {
		for i := range j.siteCount {
			short.Add(mem.Text(j.sites[i].where[:]))
		}
	}
	return func(s *site) string { return short.Shorten(mem.Text(s.where[:])) }
}
