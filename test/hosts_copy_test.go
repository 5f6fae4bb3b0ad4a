package test

import (
	"os"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

// The supervisor leaves the login's directory, which a relative TMPDIR starts from.
func TestCopyUnderARelativeTempDir(t *testing.T) {
	t.Parallel()
	unsimulated(t)
	testkit.Must(t, build())
	home := t.TempDir()
	testkit.Must(t, os.Mkdir(home+"/temp", 0o700))
	ssh := script(t, `cd '`+home+`' && TMPDIR=temp exec sh -c "$2"`)
	program := script(t, `echo "$0"`)
	run(t, "PGAS_SSH="+ssh, pgasrun, "-host", "localhost", "-copy", program).ends(0, "^$").prints(`^/.*/temp/pgasrun\.`)
	left, err := os.ReadDir(home + "/temp")
	testkit.Must(t, err)
	testkit.Equal(t, "files left behind", len(left), 0)
}
