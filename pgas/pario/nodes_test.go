package pario_test

import (
	"errors"
	"io"
	"os"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/pario"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

// The nodes are uneven, and the team's rank 0 is not PE 0.
func TestAFileOnSeveralNodes(t *testing.T) {
	const pes, piece, pieces, stride = 5, 3, 400, 5*3 + 1 // with a gap that nobody writes
	pgastest.Run(t, pes, func(t *testing.T, pe *pgas.PE) {
		name := testkit.SharedDir(t, pe) + "/file"
		team, err := pe.World().Split(0, -pe.Rank())
		testkit.Must(t, err)
		file, err := pario.Replace[byte](team, name)
		testkit.Must(t, err)

		want, own := make([]byte, pieces*stride-1), []byte{}
		for at := range want {
			if member := at % stride / piece; member < pes {
				want[at] = byte(at%251 + 1)
				if member == team.Rank() {
					own = append(own, want[at])
				}
			}
		}
		file.SetCycleSize(200)
		file.SetView(0, pario.Strided(piece*team.Rank(), piece, stride))
		moved(t, len(own), nil)(file.At(0).Together().Write(own))
		testkit.Must(t, file.Sync())
		back := make([]byte, len(own))
		moved(t, len(own), nil)(file.At(0).Together().Read(back))
		testkit.Equal(t, "read", back, own)

		const moves = 50
		for range moves {
			file.ReserveShared(1)
		}
		at, err := file.SeekShared(0, io.SeekCurrent)
		testkit.Equal(t, "the shared pointer", at, pes*moves)
		testkit.Must(t, errors.Join(err, file.Commit()))
		got, err := os.ReadFile(name)
		testkit.Must(t, err)
		testkit.Equal(t, "the file", got, want)
	}, pgas.Simulate(3))
}
