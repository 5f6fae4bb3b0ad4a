package tiling

import "github.com/goshmem/goshmem/internal/team"

// Placement is embedded in a dist.Grid. Its method is unexported, so that package npy
// can learn where a grid lies, and programs cannot.
type Placement struct {
	world  *team.Team
	tiling *Tiling
}

// Place returns the placement of a tiling on the world's PEs.
func Place(world *team.Team, t *Tiling) Placement { return Placement{world, t} }

func (p *Placement) placed() *Placement { return p }

// Of returns what a grid gave to Place.
func Of(grid interface{ placed() *Placement }) (world *team.Team, t *Tiling) {
	return grid.placed().world, grid.placed().tiling
}
