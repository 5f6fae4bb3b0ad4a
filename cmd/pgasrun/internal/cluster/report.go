package cluster

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/goshmem/goshmem/cmd/pgasrun/internal/hostlist"
)

var mentionOfPE = regexp.MustCompile(`\bPE (\d+)\b`)

// locate ends the first line of a host's report with where it comes from, and with the hosts of
// any PEs elsewhere that it mentions. Before that, the text is the same as on one machine.
func locate(report, from string, hosts []hostlist.Host) string {
	if report == "" {
		return ""
	}
	first, _, _ := strings.Cut(report, "\n")
	places := []string{"on " + from}
	for _, mention := range mentionOfPE.FindAllStringSubmatch(first, -1) {
		rank, _ := strconv.Atoi(mention[1]) // one that overflows has no host
		name, ok := hostOf(rank, hosts)
		if place := fmt.Sprintf("PE %d is on %s", rank, name); ok && name != from && !slices.Contains(places, place) {
			places = append(places, place)
		}
	}
	return fmt.Sprintf("%s (%s)%s", first, strings.Join(places, "; "), report[len(first):])
}

func hostOf(rank int, hosts []hostlist.Host) (name string, ok bool) {
	for _, h := range hosts {
		if rank < h.PEs {
			return h.Name, true
		}
		rank -= h.PEs
	}
	return "", false
}
