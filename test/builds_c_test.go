//go:build libshmem

package test

import "testing"

// The programs have different names, which excuses only Go programs.
func TestCBuildsMustMatch(t *testing.T) {
	t.Parallel()
	const source = "testdata/builds.c"
	plain := compile(t, source)
	oshrun(t, 2, byRank(plain, compile(t, source, "-g", "-s"))...).prints("^ok\nok\n$")
	oshrun(t, 2, byRank(plain, compile(t, source, "-DSWAPPED"))...).ends(1, `different builds.*\n +PE 0 on .*\n +PE 1 on .*SWAPPED\n.*PGAS_MIXED_BUILDS=1`)
}
