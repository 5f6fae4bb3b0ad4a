package main

import (
	"encoding/binary"
	"os"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
)

func TestCheckpoint(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		name := testkit.SharedDir(t, pe) + "/grid"
		for _, g := range []grid{{1, 1}, {2, 9}, {37, 11}} {
			testkit.Must(t, g.write(pe, name))
			want := make([]float64, g.rows*g.cols)
			for i := range want {
				want[i] = float64(i)
			}
			wantBytes, _ := binary.Append(nil, binary.LittleEndian, want)
			got, _ := os.ReadFile(name)
			testkit.Equal(t, "the file", got, wantBytes)
			testkit.Must(t, g.read(pe, name))
		}
		testkit.Contains(t, grid{38, 11}.read(pe, name).Error(), "too short")
	}, 1, 3, 6, 7)
}
