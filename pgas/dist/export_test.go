package dist

import (
	"time"

	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/pgas"
)

func SetCombinerBytes(n int) { combinerBytes = n }

// SetLongDrain says when a Drain's timer starts its sync step. At 0, a member may
// leave Drain while others are still in it.
func SetLongDrain(d time.Duration) { longDrain = d }

// Waits reports whether a goroutine is waiting in the team's router.
func Waits(t *pgas.Team) bool { return (*team.Team)(t).Router.(*router).busy }
