package main

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/goshmem/goshmem/internal/shm"
)

// This file has the options that scripts for Open MPI's and MPICH's launchers carry.

func (h *hostFlags) defineMPIFlags(job *request) {
	for alias, name := range map[string]string{"H": "host", "hosts": "host", "f": "hostfile", "machinefile": "hostfile", "tag-output": "tag"} {
		h.flags.Var(h.flags.Lookup(name).Value, alias, "the same as -"+name)
	}
	h.flags.Func("N", "run this `number` of PEs on each host, of the list or else of the allocation", h.setPerHost)
	h.flags.Func("npernode", "the same as -N", h.setPerHost)
	h.flags.Func("ppn", "like -N, but if -n asks for more, go round again with this `number`", func(text string) error {
		h.mapping.Oversubscribe = true
		return h.setPerHost(text)
	})
	h.flags.Func("map-by", "deal the ranks by this `unit`: slot, node (the hosts take turns) or ppr:N:node", h.mapBy)
	h.flags.BoolVar(&h.mapping.Oversubscribe, "oversubscribe", false, "allow more PEs than the hosts have slots")
	h.flags.Func("bind-to", "the same as -bind, unless the `unit` is none", func(text string) error {
		unit, _, _ := strings.Cut(strings.ToLower(text), ":")
		job.Bind = unit != "none"
		if job.Bind && !slices.Contains(hardware, unit) {
			return errors.New("write none, or a part of a host such as core or socket")
		}
		return nil
	})
	h.flags.Bool("allow-run-as-root", false, "has no effect: root may always run a job")
	for _, name := range []string{"mca", "prtemca"} {
		h.flags.Func(name, "ignore this `key value`", func(string) error {
			h.list.Ignore("--" + name)
			return h.needSecond(func(string) error { return nil })
		})
	}
	for _, name := range []string{"env", "genv"} {
		h.flags.Func(name, "like -x, for this `variable value` or variable=value", func(variable string) error {
			if strings.Contains(variable, "=") {
				return h.flags.Set("x", variable)
			}
			return h.needSecond(func(value string) error { return h.flags.Set("x", variable+"="+value) })
		})
	}
}

// hardware has the parts of a host that mpirun can map or bind to.
var hardware = []string{"hwthread", "core", "l1cache", "l2cache", "l3cache", "numa", "socket", "package", "board"}

func (h *hostFlags) setPerHost(text string) (err error) {
	h.perHost, err = strconv.Atoi(text)
	if err != nil {
		return errors.New("not a number")
	}
	return shm.CheckPEs(h.perHost)
}

// mapBy honours what decides a PE's host. Where it runs there is up to -bind.
func (h *hostFlags) mapBy(text string) error {
	h.mapped = true
	words := strings.Split(strings.ToLower(text), ":")
	unit, modifiers := words[0], words[1:]
	switch {
	case unit == "ppr" && len(words) > 2 && words[2] == "node":
		modifiers = words[3:]
		if err := h.setPerHost(words[1]); err != nil {
			return err
		}
	case unit == "node", unit == "slot", unit == "core", unit == "":
		h.mapping.Cyclic = unit == "node"
	case slices.Contains(hardware, unit):
		h.list.Ignore("--map-by " + unit)
	default:
		return errors.New("write slot, node or ppr:N:node")
	}
	for modifier := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(modifiers, " "), ",", " ")) {
		if modifier == "oversubscribe" {
			h.mapping.Oversubscribe = true
		} else {
			h.list.Ignore("--map-by :" + modifier)
		}
	}
	return nil
}

// needSecond is for an option with two arguments. Its error stops package flag after the first, and parse goes on.
func (h *hostFlags) needSecond(take func(argument string) error) error {
	h.takeSecond = take
	return errors.New("it needs a second argument")
}

// namesSeveralPrograms reports whether a parsed command line has mpirun's form `-n 1 ./a : -n 2 ./b`.
func (h *hostFlags) namesSeveralPrograms(args []string) bool {
	command := h.flags.Args()
	if options := args[:len(args)-len(command)]; len(options) > 0 && options[len(options)-1] == "--" {
		return false
	}
	for i, word := range command[1:] {
		if name := strings.TrimLeft(word, "-"); command[i] == ":" && name != word && h.flags.Lookup(name) != nil {
			return true
		}
	}
	return false
}

// parse is flag.FlagSet.Parse, for options with two arguments too. It warns once of all that it ignores.
func (h *hostFlags) parse(args []string) error {
	for {
		h.takeSecond = nil
		err := h.flags.Parse(args)
		if err == nil && h.list.Ignored != nil {
			warn("ignoring what has no effect here: %s", strings.Join(h.list.Ignored, ", "))
		}
		if h.takeSecond == nil || h.flags.NArg() == 0 {
			return err
		}
		if err := h.takeSecond(h.flags.Arg(0)); err != nil {
			return err
		}
		args = h.flags.Args()[1:]
	}
}
