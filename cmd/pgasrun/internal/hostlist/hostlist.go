// Package hostlist reads the hosts that -host and -hostfile name, and deals PEs to them.
package hostlist

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/goshmem/goshmem/internal/shm"
)

// Host is a machine, and a number of PEs on it.
type Host struct {
	Name string // as ssh takes it, perhaps with a user
	PEs  int    // 0 in a list that gives no count for it
}

// Parse reads a list such as "a,b:4".
func Parse(list string) (hosts []Host, err error) {
	for entry := range strings.SplitSeq(list, ",") {
		h, err := parseEntry(entry)
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, h)
	}
	return hosts, nil
}

const maxFileSize = 16 << 20

var lineEnd = regexp.MustCompile(`\r\n?|\n`)

// Read reads a hostfile, which has an entry on each line.
func Read(file io.Reader) (hosts []Host, err error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileSize {
		return nil, errors.New("it is over 16 MiB, and so is no list of hosts")
	}
	for i, line := range lineEnd.Split(string(text), -1) {
		entry, _, _ := strings.Cut(line, "#")
		if strings.TrimSpace(entry) == "" {
			continue
		}
		h, err := parseEntry(entry)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		hosts = append(hosts, h)
	}
	if hosts == nil {
		return nil, errors.New("it names no host: write one on each line")
	}
	return hosts, nil
}

var (
	blanksRoundSeparator = regexp.MustCompile(` ?([=:]) ?`)
	addressForm          = regexp.MustCompile(`^(.*@)?(?:\[(.*)\]|([^:]*))(?::(.*))?$`)

	// Neither can start with a dash, which ssh would take for an option.
	userName = regexp.MustCompile(`^(\w[\w.@-]*@)?$`)
	hostName = regexp.MustCompile(`^\w[\w.-]*$`)
)

// parseEntry reads "a", "a:4" or "a slots=4".
func parseEntry(entry string) (Host, error) {
	entry = strings.Join(strings.Fields(entry), " ")
	words := strings.Split(blanksRoundSeparator.ReplaceAllString(entry, "$1"), " ")
	h, err := parseAddress(words[0])
	if err != nil {
		return h, err
	}
	limit := 0
	for _, word := range words[1:] {
		key, value, _ := strings.Cut(word, "=")
		switch key = strings.ToLower(key); {
		case key == "slots" && h.PEs != 0:
			err = fmt.Errorf("%.80q has two counts: keep one", entry)
		case key == "slots":
			h.PEs, err = parseCount(value)
		case key == "max_slots", key == "max-slots":
			limit, err = parseCount(value)
		default:
			err = fmt.Errorf("%.80q cannot follow a host: write NAME, NAME:4 or NAME slots=4", word)
		}
		if err != nil {
			return h, err
		}
	}
	h.PEs = cmp.Or(h.PEs, limit) // as in Open MPI
	return h, nil
}

func parseAddress(word string) (h Host, err error) {
	parts := addressForm.FindStringSubmatch(word) // it matches any word
	user, name, count, counted := parts[1], parts[2]+parts[3], parts[4], parts[4] != "" || strings.HasSuffix(word, ":")
	if bare := word[len(user):]; isIP(bare) {
		name, counted = bare, false
	}
	if !userName.MatchString(user) || !hostName.MatchString(name) && !isIP(name) {
		return h, fmt.Errorf("%.80q is not a host: write NAME, USER@NAME or NAME:4", word)
	}
	h.Name = user + name
	if counted {
		h.PEs, err = parseCount(count)
	}
	return h, err
}

func isIP(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && (address.Zone() == "" || hostName.MatchString(address.Zone()))
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || shm.CheckPEs(n) != nil {
		return 0, fmt.Errorf("%.80q is not a count of PEs: write a number from 1 to %d", text, shm.MaxPEs)
	}
	return n, nil
}

// Slots returns the number of PEs that a list asks for. An entry with no count has one.
func Slots(entries []Host) (slots int) {
	for _, e := range entries {
		slots += max(e.PEs, 1)
	}
	return slots
}

// Deal returns the hosts that get PEs, each once, in the order of their ranks. Entries
// with counts are filled in turn. If none has a count, the PEs are spread evenly.
func Deal(entries []Host, pes int) (hosts []Host, err error) {
	counted := slices.ContainsFunc(entries, func(e Host) bool { return e.PEs != 0 })
	if slots := Slots(entries); counted && pes > slots {
		return nil, fmt.Errorf("the hosts' counts add up to %d, too few for %d PEs: raise them, or give none to spread the PEs evenly", slots, pes)
	}
	index := map[string]int{}
	for i, e := range entries {
		share := min(max(e.PEs, 1), pes)
		if !counted {
			share = (pes-1)/(len(entries)-i) + 1
		}
		if pes == 0 {
			break
		}
		pes -= share
		key := strings.ToLower(e.Name)
		if _, seen := index[key]; !seen {
			index[key], hosts = len(hosts), append(hosts, Host{Name: e.Name})
		}
		hosts[index[key]].PEs += share
	}
	return hosts, nil
}
