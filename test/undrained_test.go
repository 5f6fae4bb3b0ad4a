package test

import "testing"

func TestExitWarnsOfUndrainedItems(t *testing.T) {
	t.Parallel()
	run(t, subject, "-n", "2", "items-at-exit").ends(0, `warning: PE 1 called Exit\(0\) before dist\.Drain`)
	run(t, subject, "-n", "2", "drained-at-exit").ends(0, "^$")
}

func TestNestedFinalizeKeepsThePanicAndTheItems(t *testing.T) {
	t.Parallel()
	run(t, subject, "-n", "1", "items-at-nested-finalize").prints("^burst 1\n$").ends(0, "^$")
}
