package bootstrap

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func offersPMIx() bool { return isSet("PMIX_NAMESPACE") && isSet("PMIX_RANK") }

// throughPMIx notes the rank now, since Claim removes it.
func throughPMIx() connector {
	rank := os.Getenv("PMIX_RANK")
	return func(l *Link) error {
		s, id, err := openPMIx(l.Settings.Libpmix, rank)
		if err == nil {
			err = s.Put(libfabricKey(id.rank), "="+l.namedLibfabric()) // PMIx may drop an empty value
		}
		if err == nil {
			err = l.joinThrough(s, id)
		}
		if err == nil {
			err = l.adoptLibfabric(s)
		}
		if err != nil {
			return err
		}
		return s.Detach()
	}
}

func libfabricKey(pe int) string { return fmt.Sprint("goshmem-libfabric-", pe) }

// namedLibfabric returns the path of the libfabric that the environment picks, or "" for the system's.
func (l *Link) namedLibfabric() string {
	if l.Settings.Libfabric != "" {
		return l.Settings.Libfabric
	}
	for _, dir := range filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")) {
		if path := filepath.Join(dir, "libfabric.so.1"); isAbsoluteFile(path) {
			return path
		}
	}
	return ""
}

func isAbsoluteFile(path string) bool {
	_, err := os.Stat(path)
	return err == nil && filepath.IsAbs(path)
}

// adoptLibfabric has a PE whose environment picks no libfabric load the one that another host's picks, if that
// file is here too. mpirun puts its own libraries in LD_LIBRARY_PATH on every host but the one where it runs,
// and two versions of libfabric may not talk to each other.
func (l *Link) adoptLibfabric(s store) error {
	if !l.SpansHosts() || l.namedLibfabric() != "" {
		return nil
	}
	nodes := l.Area.Nodes()
	other := slices.IndexFunc(nodes, func(node int32) bool { return node != nodes[l.Rank] })
	theirs, err := s.Get(other, libfabricKey(other))
	if path := strings.TrimPrefix(theirs, "="); isAbsoluteFile(path) {
		l.Network.Library = path
	}
	return err
}
