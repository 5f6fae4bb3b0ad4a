package hostlist

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goshmem/goshmem/internal/shm"
)

// Slots returns the number of PEs that a list asks for. An entry with no count has one.
func Slots(entries []Host) (slots int) {
	for _, e := range entries {
		slots += max(e.PEs, 1)
	}
	return slots
}

// Distinct returns each host once, in the order of first mention, with the slots of all its entries.
func Distinct(entries []Host) (hosts []Host) {
	index := map[Host]int{}
	for _, e := range entries {
		key := Host{Name: strings.ToLower(e.Name), Port: e.Port}
		if _, seen := index[key]; !seen {
			index[key], hosts = len(hosts), append(hosts, Host{Name: e.Name, Port: e.Port})
		}
		hosts[index[key]].PEs += max(e.PEs, 1)
	}
	return hosts
}

// Mapping says how PEs are dealt. The zero value gives each host consecutive ranks.
type Mapping struct {
	Cyclic        bool // the hosts take turns, one rank at a time
	Oversubscribe bool // when all slots are taken, go round again
}

// Placement says where a job's PEs run.
type Placement struct {
	Hosts  []Host  // those that get PEs, in the order of their first ranks
	HostOf []int32 // by PE
}

// Deal places one or more PEs. Entries with counts are filled in turn. If none has a count, the PEs are spread evenly.
func Deal(entries []Host, pes int, m Mapping) (Placement, error) {
	counted, slots := slices.ContainsFunc(entries, func(e Host) bool { return e.PEs != 0 }), Slots(entries)
	switch {
	case slots == 0:
		return Placement{}, errors.New("every host has a count of 0: raise one")
	case counted && pes > slots && !m.Oversubscribe:
		return Placement{}, fmt.Errorf("the hosts' counts add up to %d, too few for %d PEs: raise them, give none to spread the PEs evenly, or add -oversubscribe", slots, pes)
	case m.Cyclic:
		return inTurns(Distinct(entries), pes, 1), nil
	case counted && pes > slots:
		return inTurns(Distinct(entries), pes, pes), nil
	}
	var shares []Host
	for i, left := 0, pes; left > 0; i++ {
		e := entries[i]
		e.PEs = min(cmp.Or(e.PEs, 1), left)
		if !counted {
			e.PEs = shm.EvenShare(pes, len(entries), i)
		}
		shares, left = append(shares, e), left-e.PEs
	}
	return inTurns(Distinct(shares), pes, pes), nil
}

// inTurns gives each host up to so many ranks at a time. One whose slots are taken sits out until all others' are.
func inTurns(hosts []Host, pes, turn int) (p Placement) {
	type share struct{ host, free int }
	var queue []share
	for len(p.HostOf) < pes {
		if len(queue) == 0 {
			for i, h := range hosts {
				queue = append(queue, share{i, h.PEs})
			}
		}
		next := queue[0]
		queue = queue[1:]
		if h := hosts[next.host]; next.host == len(p.Hosts) {
			p.Hosts = append(p.Hosts, Host{Name: h.Name, Port: h.Port})
		}
		n := min(turn, next.free, pes-len(p.HostOf))
		p.Hosts[next.host].PEs += n
		p.HostOf = append(p.HostOf, slices.Repeat([]int32{int32(next.host)}, n)...)
		if next.free > n {
			queue = append(queue, share{next.host, next.free - n})
		}
	}
	return p
}
