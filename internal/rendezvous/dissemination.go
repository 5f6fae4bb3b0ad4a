package rendezvous

// In round r of dissemination a member raises its flag and waits for those of
// the members 1, 2, … radix-1 times radix^r ranks below it. It has then heard,
// directly or not, from the radix^(r+1) members at and below its rank. Raising a
// flag releases and reading one acquires, so the order carries along each chain.
//
// A member that meets another tag goes no further. Whoever finishes has thus
// heard the same tag from all.

const (
	// The flags of a round are independent, so a core fetches them at once. Up to
	// radix members meet in one round, and each note comes with its flag.
	radix     = 8
	maxRounds = 4 // radix^maxRounds >= MaxMembers

	meetingMask = 1<<32 - 1
)

func partners(rank, size int, flags func(int) *Flags) (rounds [][]*Flags) {
	for step := 1; step < size; step *= radix {
		var round []*Flags
		for distance := step; distance < min(size, step*radix); distance += step {
			round = append(round, flags((rank-distance+size)%size))
		}
		rounds = append(rounds, round)
	}
	return rounds
}

func (g *Group) stamp() uint64 { return uint64(g.tag)<<32 | uint64(g.meeting) }

func (f *Flags) of(meeting uint32, round int) *flag {
	if round == 0 {
		return &f.first[meeting%2].flag
	}
	return &f.later[meeting%2][round-1].flag
}

func (g *Group) disseminate(describe func() string) (agreed bool) {
	for round, partners := range g.partners {
		if round > 0 {
			g.post(g.own.of(g.meeting, round))
		}
		for _, partner := range partners {
			if partner.of(g.meeting, round).await(meetingMask, uint64(g.meeting), describe) != g.stamp() {
				return false
			}
		}
	}
	return true
}
