package test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

// One PE's result is the reference: the tests of package dist hold that against a plain array.
func TestHostsAgreeWithOnePEOnAGrid(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2)
	program, dir := fabricSubject(t), t.TempDir()
	for _, shape := range [][3]int{{90, 80, 70}, {3, 2, 2}} { // long faces, and tiles thinner than the halo
		header := fmt.Sprintf("{'descr': '>u4', 'fortran_order': True, 'shape': (%d, %d, %d), }\n", shape[0], shape[1], shape[2])
		cells := make([]byte, 4*shape[0]*shape[1]*shape[2])
		_, _ = rand.NewChaCha8([32]byte{}).Read(cells) // never fails
		testkit.Must(t, os.WriteFile(dir+"/in.npy", fmt.Appendf(nil, "\x93NUMPY\x01\x00%c\x00%s%s", len(header), header, cells), 0o666))
		result := func(j *job) []byte {
			j.ends(0, "^$")
			saved, err := os.ReadFile(dir + "/out.npy")
			testkit.Must(t, err)
			testkit.Must(t, os.Remove(dir+"/out.npy"))
			return saved
		}
		alone, onHosts := result(run(t, program, "-n", "1", "grid", dir)), result(c.run("-n", "4", program, "grid", dir))
		testkit.Equal(t, "the size of the result", len(alone), 128+len(cells))
		testkit.Equal(t, fmt.Sprint("whether the results agree for ", shape), bytes.Equal(onHosts, alone), true)
	}
}

func TestGridFailuresAreReported(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	run(t, subject, "grid-mismatch", dir).ends(1, "mismatched", `PE 1 +dist.NewGrid\[int\]\(shape \[9 6\], halo 0, periodic \[\], tiles \[3 1\]\) +grids.go`)
	run(t, subject, "grid-saves-differ", dir).ends(1, "mismatched", `PE 1 +npy.Save\[int\]\(shape \[9\].* +grids.go`)
	run(t, subject, "grid-too-large", dir).ends(1, `^pgas: .*NewGrid\(shape \[16777216 16777216\].*memory.*\n$`)
}

func TestGridExchangeHidesNoFailure(t *testing.T) {
	t.Parallel()
	long(t)
	dir := t.TempDir()
	run(t, subject, "grid-error-at-exchange", dir).ends(1, "^pgas: PE 1 failed: out of luck\n$")
	j := command(t, "PGAS_STALL=100ms", subject, "grid-exchange-skipped", dir).start()
	j.awaitMatch(&j.stderr, `dist.Exchange 1, from PE 1 +grids.go`)
	j.killAll()
	j.waitForAll()
}

func TestGridBenchmarksRun(t *testing.T) {
	t.Parallel()
	long(t)
	run(t, builtBench(t), "-quick", "-sweep", "grids", "-n", "3").prints(`^(\S+ [\d.]+\n)+$`, "stencil/ratio", "npy_load/baseline")
}
