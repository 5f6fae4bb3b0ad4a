package testkit

import (
	"math"
	"os"

	"github.com/goshmem/goshmem/internal/bootstrap"
	"github.com/goshmem/goshmem/internal/config"
)

// ManyCores names an environment variable. It makes a job of any program that imports this
// package count a core for each PE. It then synchronises by dissemination, as on a large
// machine. It works only under our own supervisor, to which a PE can connect twice.
const ManyCores = "TESTKIT_MANY_CORES"

// earlyLink is kept, or the garbage collector would close the descriptor that Init needs.
var earlyLink *bootstrap.Link

// A job counts the cores in a shared mask, which each PE fills here ahead of Init.
func init() {
	if os.Getenv(ManyCores) == "" || !bootstrap.Launched() {
		return
	}
	var err error
	earlyLink, err = bootstrap.Connect(config.Defaults())
	if err != nil {
		panic(err)
	}
	for i := range earlyLink.Area.Cores {
		earlyLink.Area.Cores[i].Store(math.MaxUint64)
	}
}
