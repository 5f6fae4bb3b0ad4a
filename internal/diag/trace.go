package diag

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
	origin := firstOpened(journals)
	for pe, j := range journals {
		records, lost := j.kept()
		dropped += lost
		name := fmt.Sprint("PE ", pe)
		if lost > 0 {
			name += fmt.Sprintf(" (first %d events dropped)", lost)
		}
		write(traceEvent{Name: "process_name", Phase: "M", Process: pe + firstID, Thread: firstID, Args: traceArgs{Name: name}})

		slices.SortStableFunc(records, func(a, b record) int { return cmp.Compare(a.start, b.start) })
		var tracks tracks
		for _, r := range records {
			site := &j.sites[r.site]
			write(traceEvent{
				Name: mem.Text(site.kind[:]), Phase: "X", Process: pe + firstID, Thread: tracks.place(r) + firstID,
				Start: microseconds(r.start - origin), Duration: microseconds(r.end - r.start),
				Args: traceArgs{Site: mem.Text(site.where[:]), Team: optional(r.team), Peer: optional(int(r.peer)), Bytes: r.bytes},
			})
		}
	}
	_, _ = fmt.Fprintf(out, `],"displayTimeUnit":"ns","otherData":{"dropped":%d}}`+"\n", dropped)
	return dropped, out.Flush()
}

// tracks holds when each of a PE's tracks falls free. Calls of several goroutines
// overlap, which events on one track may not.
type tracks []time.Duration

func (t *tracks) place(r record) int {
	track := slices.IndexFunc(*t, func(free time.Duration) bool { return free <= r.start })
	if track < 0 {
		track, *t = len(*t), append(*t, 0)
	}
	(*t)[track] = r.end
	return track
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
