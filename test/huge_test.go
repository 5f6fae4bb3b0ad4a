//go:build libshmem

package test

import "testing"

func TestCHugePages(t *testing.T) {
	t.Parallel()
	j := run(t, "PGAS_SIMULATE=", installed(t, "bin/oshrun"), "-np", "2", compile(t, "testdata/huge.c"))
	if j.stdout.String() == "unsupported\n" {
		t.Skip("this system gives shared memory no huge pages")
	}
	j.prints("^ok\n$").ends(0, "^$")
}
