//go:build libshmem

package test

import "testing"

func TestCOperatorsThatDifferAreAMismatch(t *testing.T) {
	t.Parallel()
	program := compile(t, "testdata/operators.c")
	for _, name := range []string{"long", "double", "longdouble"} {
		oshrun(t, 2, program, name).ends(1, "mismatched", "PE 0 +shmem_"+name+"_sum_reduce", "PE 1 +shmem_"+name+"_max_reduce")
	}
}
