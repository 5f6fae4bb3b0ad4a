package main

import (
	"image/png"
	"os"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
)

func TestStencil(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		name := testkit.SharedDir(t, pe) + "/heat.png"
		for _, size := range []int{1, 5, 41} {
			testkit.Must(t, config{size: size, steps: 250, tolerance: 1e-7, picture: name}.run(pe))
		}
		pe.Barrier()
		file, err := os.Open(name)
		testkit.Must(t, err)
		picture, err := png.DecodeConfig(file)
		testkit.Equal(t, "picture", []any{picture.Width, picture.Height, err}, []any{41, 41, nil})
	}, 1, 3, 4, 7, 9)
}
