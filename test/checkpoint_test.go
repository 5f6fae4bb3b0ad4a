package test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/testkit"
)

func TestCheckpointOnAFullDisk(t *testing.T) {
	t.Parallel()
	withTmpfs(t, "1m", t.TempDir(), `cd "$0" && "$1" -rows 100 -cols 100 -write grid && ! "$1" -write grid && ls -A &&
		"$1" -n 3 -rows 100 -cols 100 -read grid`, checkpoint).prints("\ngrid\nverified\n$").ends(0, "no space left on device: free some space")
}

func TestCheckpointOnAFullExt4(t *testing.T) {
	t.Parallel()
	long(t)
	image := t.TempDir() + "/image"
	run(t, needs(t, "mkfs.ext4"), "-q", "-b", "4096", image, "40m").ends(0)
	// All in one mount: a second would race with the release of the first one's loop device.
	j := run(t, needs(t, "unshare"), "--mount", "sh", "-c", `mount -o loop "$1" "$2" && echo mounted && cd "$2" &&
		"$0" -n 2 -rows 2700 -write grid && { "$0" -n 2 -rows 2800 -write grid; echo status $?; } && ls -A &&
		"$0" -n 3 -rows 2700 -read grid`, checkpoint, image, t.TempDir())
	if j.stdout.String() == "" {
		t.Skip("this user may not mount an image: ", &j.stderr)
	}
	j.prints("^mounted\nwrote 2700 .*\nstatus 1\ngrid\nlost.found\nverified\n$").ends(0, "no space left on device: free some space")
}

func TestCheckpointSurvivesKills(t *testing.T) {
	t.Parallel()
	unraced(t)
	t.Run("interleaved", func(t *testing.T) { killCheckpoints(t, "4", 1000) })
	t.Run("in long runs", func(t *testing.T) { killCheckpoints(t, "2", 2700) })
}

func killCheckpoints(t *testing.T, pes string, firstRows int) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	name, rows := dir+"/grid", firstRows
	start := time.Now()
	run(t, checkpoint, "-n", pes, "-rows", fmt.Sprint(rows), "-write", name).ends(0)
	whole := time.Since(start)
	for round := range 15 {
		newRows := firstRows + 1 + round
		j := command(t, checkpoint, "-n", pes, "-rows", fmt.Sprint(newRows), "-write", name)
		killAfter(j, time.Duration(random.Float64()*1.2*float64(whole)))
		info, err := os.Stat(name)
		if testkit.Must(t, err); int(info.Size()) != 8000*rows {
			rows = newRows
		}
		run(t, checkpoint, "-n", "3", "-rows", fmt.Sprint(rows), "-read", name).prints("^verified\n$")
	}
	run(t, checkpoint, "-n", "7", "-write", name).ends(0)
	left, _ := os.ReadDir(dir)
	testkit.Equal(t, "files after a whole run", len(left), 1)
}

// killAfter starts a job, kills it, and returns once none of its threads can still change a file.
// Only a pipe that they all hold shows that: /proc loses sight of a process with its first thread.
func killAfter(j *job, d time.Duration) {
	r, w, err := os.Pipe()
	testkit.Must(j.t, err)
	j.ExtraFiles = []*os.File{w}
	j.start()
	testkit.Must(j.t, w.Close())
	time.Sleep(d)
	j.killAll()
	j.finishKilled()
	testkit.Must(j.t, r.SetDeadline(time.Now().Add(patience)))
	_, err = io.Copy(io.Discard, r)
	testkit.Must(j.t, errors.Join(err, r.Close()))
}

func TestCheckpointFindsDamage(t *testing.T) {
	t.Parallel()
	name := t.TempDir() + "/grid"
	run(t, checkpoint, "-write", name).ends(0)
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	testkit.Must(t, err)
	_, err = file.WriteAt([]byte{1}, 8*999999)
	testkit.Must(t, errors.Join(err, file.Close()))
	testkit.Equal(t, "output for a damaged file", run(t, checkpoint, "-read", name).ends(1, `cell \(999, 999\)`).stdout.String(), "")
}
