package main

import (
	"fmt"
	"slices"
	"strings"
)

// section is a part of the table.
type section string

const (
	// Both sides do the same: they name the PE on every call, and rewrite what collectives and messages send.
	likeForLike section = "like-for-like"
	// One C source runs on our library and on OSHMEM.
	wholePrograms section = "whole programs"
	// Our side sets its target PE once, or a source stays in the readers' caches, or no peer has the row.
	variants section = "variants"
)

// workload is the name of a row, which is also its name in bench, or that of a file in programs.
type workload string

const startToExit workload = "start_to_exit"

// sections has every workload, in the order of the table.
var sections = []struct {
	name      section
	workloads []workload
}{
	{likeForLike, []workload{
		"ring_hop", "barrier", "put_8B/reaimed", "get_8B/reaimed", "fetch_add", "put_quiet", "put_rate", "add_rate", "random_xor",
		"put_4KiB", "put_1MiB", "put_1MiB/nbi", "get_1MiB", "put_64MiB",
		"allreduce_8B", "allreduce_1MiB/rewritten", "allreduce_1MiB/private/rewritten",
		"broadcast_1MiB/rewritten", "broadcast_1MiB/private/rewritten",
		"alltoall_64KiB/rewritten", "alltoall_64KiB/private/rewritten",
		"pingpong", "stream_64KiB/private/rewritten",
		"write_contiguous", "write_new", "write_interleaved", startToExit,
	}},
	{wholePrograms, []workload{"stencil", "bucket_sort", "histogram"}},
	{variants, []workload{
		"put_8B", "get_8B", "fetch_add/computing", "allreduce_1MiB", "allreduce_1MiB/private",
		"broadcast_1MiB", "broadcast_1MiB/private", "alltoall_64KiB", "stream_64KiB", "stream_64KiB/private",
	}},
}

// choose returns empty rows for the workloads in a list for -only, or for all if it is empty.
func choose(only string) (rows []*row, err error) {
	names := strings.FieldsFunc(only, func(r rune) bool { return r == ',' || r == ' ' })
	var known []string
	for _, s := range sections {
		for _, w := range s.workloads {
			known = append(known, w.label())
			if len(names) == 0 || slices.ContainsFunc(names, w.isCalled) {
				rows = append(rows, &row{Workload: w, Label: w.label(), Section: s.name})
			}
		}
	}
	for _, name := range names {
		if !slices.ContainsFunc(rows, func(r *row) bool { return r.Workload.isCalled(name) }) {
			return nil, fmt.Errorf("-only: no workload %q; choose from %s", name, strings.Join(known, ", "))
		}
	}
	return rows, nil
}

// label returns the name that tables show.
func (w workload) label() string { return strings.Replace(string(w), "/reaimed", "/retargeted", 1) }

func (w workload) isCalled(name string) bool { return name == string(w) || name == w.label() }

// api is what a side's programs are written against.
type api int

const (
	goAPI api = iota
	shmemAPI
	mpiAPI
	noAPI // bare shared memory, or bare libfabric
)

// counterpart returns the name of the loop in an API's programs that w is compared with.
// They need not have such a loop.
func (w workload) counterpart(a api) string {
	name := string(w)
	switch {
	case a == goAPI:
		return name
	case a == mpiAPI: // its buffers are always private
		name = strings.Replace(name, "/private", "", 1)
	case a == noAPI && w == "allreduce_8B": // which cannot beat a barrier
		return "barrier"
	}
	return strings.TrimSuffix(name, "/reaimed") // C names the PE on every call
}

// group names the rows that one job of each side runs together. A round runs one group
// after another, so that the times in a ratio are taken seconds apart.
func (r *row) group() string {
	switch {
	case r.Section == wholePrograms || r.Workload == startToExit:
		return string(r.Workload)
	case strings.HasPrefix(string(r.Workload), "write_"):
		return "files"
	}
	return "memory"
}
