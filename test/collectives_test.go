package test

import "testing"

func TestDifferentOperatorsAreAMismatch(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"short", "long", "scan"} {
		for _, nodes := range []string{"0", "2"} {
			run(t, "PGAS_SIMULATE="+nodes, subject, "-n", "3", "operators-"+name).ends(1, "found mismatched collectives",
				`PE 0 +collective\.\w+\[int\]\(length \d+, another operator\)`, `PE 1 .*, Sum\)`, `PE 2 .*, Max\)`)
		}
	}
}

func TestAMismatchShowsAPausedMemberAsItGoesOn(t *testing.T) {
	t.Parallel()
	long(t)
	unsimulated(t)
	run(t, subject, "-n", "3", "operators-paused").ends(1, `PE 2 .*, Max\)`)
	run(t, "PGAS_SIMULATE=2", subject, "-n", "4", "lengths-paused").ends(1, `PE 3 .*\(length 4`)
}

func TestASharedDestinationIsRefused(t *testing.T) {
	t.Parallel()
	for _, call := range []string{"Scan", "ExScan", "Reduce", "AllToAll", "AllToAllV", "AllToAllStrided", "Broadcast", "Collect"} {
		for _, nodes := range []string{"0", "2"} {
			run(t, "PGAS_SIMULATE="+nodes, subject, "-n", "4", "shared-"+call).ends(1, `collective\.`+call+`\[int\].* overlaps .* PerNode`)
		}
	}
	run(t, "PGAS_SIMULATE=0", subject, "-n", "2", "shared-direct").ends(1, "PE 1 failed: .* overlaps that of PE 0: .* Direct")
}
