package groupsync

// Claim tells the members on a node which shared memory one of them uses in a call. It is
// written before one of the call's steps, and read after it. A member can be one call ahead
// of another but never two, so claims are double-buffered as payloads are.
type Claim struct {
	ElementSize int
	Dst, Src    Extent
	_           [8]byte
}

// Extent is Count elements that start Stride bytes apart, from a global offset. That of
// private memory lies outside the segments.
type Extent struct{ Offset, Count, Stride int }

// NextClaim returns the caller's claim for a new call, to fill in. All members must claim in the same calls.
func (g *Group) NextClaim() *Claim {
	g.claims++
	return &g.own.claims[g.claims%2]
}

// Claim returns a member's claim for the current call.
func (g *Group) Claim(member int) *Claim { return &g.members[member].claims[g.claims%2] }
