package main

import (
	"flag"
	"os"
	"slices"

	"github.com/goshmem/goshmem/internal/config"
)

// defineJoinFlags adds the options of a node that joins by address. They are read as their variables are.
// The secret has no option, since ps(1) would show it.
func defineJoinFlags(flags *flag.FlagSet) {
	for _, f := range []struct{ name, variable, usage string }{
		{"join", config.JoinVar, "be one node of the job whose node 0 listens at this `host:port`; needs " + config.SecretVar},
		{"nodes", config.NodesVar, "the `number` of nodes that join; -n is the total of their PEs, by default one each"},
		{"node", config.NodeVar, "this node's `number`, from 0"},
	} {
		flags.Func(f.name, f.usage, func(value string) error { return os.Setenv(f.variable, value) })
	}
}

// isGiven reports whether the command line has any of some options.
func isGiven(flags *flag.FlagSet, names ...string) (given bool) {
	flags.Visit(func(f *flag.Flag) { given = given || slices.Contains(names, f.Name) })
	return given
}
