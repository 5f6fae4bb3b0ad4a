package profile

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/goshmem/goshmem/internal/mem"
)

// firstID is the lowest pid and tid. Perfetto takes 0 for the kernel's idle task.
const firstID = 1

// traceEvent is an entry of Chrome's trace format. Times are in microseconds.
type traceEvent struct {
	Name     string    `json:"name"`
	Category string    `json:"cat,omitempty"`
	Phase    string    `json:"ph"`
	Process  int       `json:"pid"`
	Thread   int       `json:"tid"`
	Start    float64   `json:"ts"`
	Duration float64   `json:"dur"`
	Args     traceArgs `json:"args"`
}

type traceArgs struct {
	Name  string `json:"name,omitempty"`
	Site  string `json:"site,omitempty"`
	Team  *int   `json:"team,omitempty"`
	Peer  *int   `json:"peer,omitempty"`
	Bytes int    `json:"bytes,omitempty"`

	Unfinished bool `json:"unfinished,omitempty"`
}

// WriteTrace writes all PEs' events as one Chrome trace, and returns how many of
// the oldest had been dropped.
func WriteTrace(w io.Writer, journals []Journal) (dropped int, err error) {
	out := bufio.NewWriter(w) // keeps the first error for Flush
	encoder := json.NewEncoder(out)
	separator := `{"traceEvents":[`
	write := func(e traceEvent) {
		_, _ = out.WriteString(separator)
		_ = encoder.Encode(e)
		separator = ","
	}
	origin, where, tooShort := firstOpened(journals), shortSites(journals), 0
	for pe, j := range journals {
		records, lost := j.kept()
		dropped += lost
		tooShort += j.tooShort
		name := fmt.Sprint("PE ", pe)
		if lost > 0 {
			name += fmt.Sprintf(" (first %d events dropped)", lost)
		}
		write(traceEvent{Name: "process_name", Phase: "M", Process: pe + firstID, Thread: firstID, Args: traceArgs{Name: name}})

		unfinished := j.cutShort()
		records = append(records, unfinished...)
		slices.SortStableFunc(records, func(a, b record) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end)) })
		var tracks tracks
		for _, r := range records {
			site, category := &j.sites[r.site], "call"
			if site.isRegion {
				category = "region"
			}
			write(traceEvent{
				Name: mem.Text(site.name[:]), Category: category, Phase: "X", Process: pe + firstID, Thread: tracks.place(r, site.isRegion) + firstID,
				Start: microseconds(r.start - origin), Duration: microseconds(r.end - r.start),
				Args: traceArgs{
					Site: where(site), Team: optional(r.team), Peer: optional(int(r.peer)), Bytes: r.bytes,
					Unfinished: r.end >= j.latest && slices.Contains(unfinished, r),
				},
			})
		}
	}
	_, _ = fmt.Fprintf(out, `],"displayTimeUnit":"ns","otherData":{"dropped":%d,"tooShort":%d}}`+"\n", dropped, tooShort)
	return dropped, out.Flush()
}

// tracks holds the events that are open on each of a PE's tracks, outermost first. Events on one
// track must nest, which those of several goroutines need not. The first track is kept for
// the goroutine that called Init.
type tracks [][]openEvent

type openEvent struct {
	end      time.Duration
	isRegion bool
}

// place takes events in the order of their starts.
func (t *tracks) place(r record, isRegion bool) (track int) {
	if !r.onInit {
		track = 1
	}
	for ; ; track++ {
		for len(*t) <= track {
			*t = append(*t, nil)
		}
		open := (*t)[track]
		for len(open) > 0 && open[len(open)-1].end <= r.start {
			open = open[:len(open)-1]
		}
		// Only on the first track is a call within a call sure to be the same goroutine's.
		if n := len(open); n == 0 || r.end <= open[n-1].end && (open[n-1].isRegion || track == 0) {
			(*t)[track] = append(open, openEvent{r.end, isRegion})
			return track
		}
	}
}

func firstOpened(journals []Journal) (first time.Duration) {
	for _, j := range journals {
		if j.opened != 0 && (first == 0 || j.opened < first) {
			first = j.opened
		}
	}
	return first
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

func optional(n int) *int {
	if n == None {
		return nil
	}
	return &n
}
