package groupsync

import "runtime"

// Pin lets the C library keep a pointer to g, and take steps on it (c/libshmem/step.c).
//
// C may abandon a step at any point, and have Go take it from its start. So all that a member
// writes to shared memory in a step must bear repeating, but for the addition that counted records.
func (g *Group) Pin(pinner *runtime.Pinner) {
	pinner.Pin(g)
	pinner.Pin(&g.members[0])
	for _, partners := range g.partners {
		if len(partners) > 0 {
			pinner.Pin(&partners[0])
		}
	}
}
