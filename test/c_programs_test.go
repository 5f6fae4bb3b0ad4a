//go:build libshmem

package test

import (
	"os"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

// The comparison's whole programs print a time only if their results are right.
func TestCWholeProgramsCheckTheirResults(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, size, lostCall, complaint string }{
		{"stencil", "20", "shmem_putmem", "off the wave"},
		{"bucket_sort", "2", "shmem_long_atomic_fetch_add", "lost or changed"},
		{"histogram", "1000", "shmem_long_atomic_add", "samples were lost"},
	} {
		t.Run(c.name, func(t *testing.T) {
			source := "../bench/compare/programs/" + c.name + ".c"
			oshrun(t, 3, compile(t, source, "-O2", "-lm"), c.size).ends(0, "^$").prints("^" + c.name + ` \d+\n$`)

			header := t.TempDir() + "/lose.h"
			text := "#include <shmem.h>\nstatic long lose(void *first, ...) { return !first; }\n#define " + c.lostCall + " lose\n"
			testkit.Must(t, os.WriteFile(header, []byte(text), 0o666))
			oshrun(t, 3, compile(t, source, "-O2", "-lm", "-include", header), c.size).ends(1, c.complaint)
		})
	}
}
