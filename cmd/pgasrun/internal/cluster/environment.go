package cluster

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/goshmem/goshmem/internal/bootstrap"
)

// forwarded matches the settings of goshmem, libfabric and Go's runtime.
var forwarded = regexp.MustCompile(`^(PGAS_.*|SHMEM_.*|SMA_.*|FI_.*|GO(DEBUG|GC|MAXPROCS|MEMLIMIT|RACE|TRACEBACK))$`)

// environment returns the variables that reach every host.
func environment(exports []string) []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		wanted := forwarded.MatchString(name) || slices.Contains(exports, name)
		return !wanted || name == bootstrap.TokenVar || name == bootstrap.RankVar
	})
}
