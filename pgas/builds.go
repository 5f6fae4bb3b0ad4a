package pgas

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/executable"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/team"
)

// PEs that run different builds of a program compute wrong results without a sign: in C,
// a put even lands in another variable. So the first Init compares their builds. Go programs
// with different names are different programs, which may share a job. C programs may not.
//
// A job of one file on one host takes no sync step for that. Otherwise PE 0 alone reads every
// payload, so the work is linear in the PEs. If each program is one file, nobody reads the files.

// source is a PE's first payload: where its program comes from.
type source struct {
	program uint64 // a hash of the name; 0 for C
	host    int
	file    executable.File
	mixed   bool // different builds are allowed
}

// build is a PE's second payload.
type build struct {
	program uint64
	twin    int // a lower PE with the same source, or else the PE itself, which gives the digest
	digest  executable.Digest
	known   bool // false if the file cannot be read, which is no reason to refuse the job
}

// compareBuilds ends the job unless all PEs of each program run the same build of it.
func compareBuilds(world *team.Team) {
	j := world.Job()
	if j.HostPEs == j.Size && j.Area.Executables.One() {
		return
	}
	world.Begin(initKind, nil, team.Args{}, 0)
	defer world.End()

	own := source{file: executable.Own(), mixed: j.AllowsMixedBuilds()}
	if job.Statics == 0 {
		own.program = team.MixText(0, executable.Name)
	}
	if j.HostPEs < j.Size { // or else any nodes are simulated
		own.host = j.RMA.Node(j.Rank)
	}
	team.Exchange(world, own)
	b := build{program: own.program, twin: findTwin(world, own)}
	if !verdict(world, j.Rank == 0 && needDigests(world)) {
		return
	}

	if b.twin == j.Rank {
		b.digest, b.known = ownDigest(j)
	}
	team.Exchange(world, b)
	var groups [][]int
	if j.Rank == 0 {
		groups = differingBuilds(world)
	}
	if verdict(world, groups != nil) {
		refuseBuilds(world, groups)
	}
}

// verdict is a sync step that gives all PEs PE 0's answer.
func verdict(world *team.Team, answer bool) bool {
	team.Exchange(world, answer)
	return *team.PayloadOf[bool](world, 0)
}

// findTwin looks only at the first PE of the node, and the one before the caller. That
// leaves one PE to read each file, unless a launcher deals several programs out in turn.
func findTwin(world *team.Team, own source) int {
	neighbours := world.Neighbours()
	place, _ := slices.BinarySearch(neighbours, world.Rank())
	for _, pe := range []int{neighbours[0], neighbours[max(place-1, 0)]} {
		if *team.PayloadOf[source](world, pe) == own {
			return pe
		}
	}
	return world.Rank()
}

// needDigests reports whether some program comes from several files, and must be one build.
func needDigests(world *team.Team) (several bool) {
	firsts := map[uint64]source{}
	for pe := range world.Size() {
		s := *team.PayloadOf[source](world, pe)
		if s.mixed {
			return false
		}
		if first, ok := firsts[s.program]; ok {
			several = several || s != first
		} else {
			firsts[s.program] = s
		}
	}
	return several
}

func ownDigest(j *job.Job) (digest executable.Digest, known bool) {
	digest, err := executable.OwnDigest()
	if err != nil {
		j.Debugf("its build is not compared with the others': %v", err)
		return digest, false
	}
	j.Debugf("made a digest of its executable")
	return digest, true
}

// shownBuilds and shownHosts keep the report of a large job short.
const (
	shownBuilds = 4
	shownHosts  = 8
)

// differingBuilds returns the PEs of each build of a program that has several, or nil.
func differingBuilds(world *team.Team) [][]int {
	builds, programs := make([]build, world.Size()), map[uint64][][]int{}
	for pe := range builds {
		b := *team.PayloadOf[build](world, pe)
		if b.twin != pe {
			b = builds[b.twin]
		}
		builds[pe] = b
		groups := programs[b.program]
		switch i := slices.IndexFunc(groups, func(pes []int) bool { return builds[pes[0]].digest.Matches(b.digest) }); {
		case !b.known:
		case i >= 0:
			groups[i] = append(groups[i], pe)
		case len(groups) < shownBuilds:
			programs[b.program] = append(groups, []int{pe})
		}
	}
	for _, b := range builds {
		if groups := programs[b.program]; len(groups) > 1 {
			return groups
		}
	}
	return nil
}

// refuseBuilds has PE 0 end the job, before any PE has left Init.
func refuseBuilds(world *team.Team, groups [][]int) {
	j := world.Job()
	var path [team.PayloadSize]byte
	name, _ := os.Executable() // the report does without
	mem.SetText(path[:], name)
	team.Exchange(world, path)
	if j.Rank != 0 {
		world.Step() // which PE 0 never takes
	}

	report := []string{"PEs run different builds of one program:"}
	if j.Area.HostName(0) != "" { // the launcher appends the reporter's host to the first line
		report[0] = "PEs run different builds of one program, as PE 0 found"
	}
	for _, pes := range groups {
		report = append(report, fmt.Sprintf("    %s on %s: %s", diag.Ranks(pes), hostsOf(j, pes), mem.Text(world.Payload(pes[0]))))
	}
	report = append(report, fmt.Sprintf("Give every PE the same build, as pgasrun -copy does. If they are meant to differ, set %s=1", config.MixedBuildsVar))
	j.End(1, strings.Join(report, "\n"))
}

func hostsOf(j *job.Job, pes []int) string {
	var names []string
	for _, pe := range pes {
		name := j.Area.HostName(pe)
		if name == "" { // the job has one host
			name, _ = os.Hostname()
		}
		switch {
		case slices.Contains(names, name):
		case len(names) == shownHosts:
			return strings.Join(names, ", ") + " and others"
		default:
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}
