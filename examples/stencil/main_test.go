package main

import (
	"image/png"
	"math"
	"os"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/npy"
)

func TestStencil(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		dir := testkit.SharedDir(t, pe)
		c := config{steps: 250, tolerance: 1e-7, png: dir + "/heat.png", npy: dir + "/heat.npy"}
		for _, c.size = range []int{1, 5, 41} {
			testkit.Must(t, c.run(pe))
		}
		saved, err := npy.Load[float64](pe, c.npy)
		testkit.Must(t, err)
		testkit.Equal(t, "the saved shape", saved.Shape(), []int{41, 41})
		testkit.Equal(t, "a saved cell is right", math.Abs(saved.At(30, 7).Get()-c.exact(30, 7, 250)) < 1e-9, true)

		file, err := os.Open(c.png)
		testkit.Must(t, err)
		picture, err := png.DecodeConfig(file)
		testkit.Equal(t, "picture", []any{picture.Width, picture.Height, err}, []any{41, 41, nil})
	}, 1, 3, 4, 7, 9)
}
