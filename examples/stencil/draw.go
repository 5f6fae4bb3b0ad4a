package main

import (
	"errors"
	"image"
	"image/color"
	"image/png"
	"os"
	"slices"

	"github.com/goshmem/goshmem/pgas"
)

// draw has every PE put its tile into one picture on PE 0, which saves it.
func draw(pe *pgas.PE, t *tile, step int, name string) error {
	plate := pgas.Make[float64](pe, t.size*t.size)
	defer pgas.Free(pe, plate)
	if t.height > 0 && t.width > 0 {
		plate.On(0).Slice(t.top*t.size+t.left, plate.Len()).PutStrided(t.field(step).Local()[t.index(0, 0):],
			pgas.Stride{Dst: t.size, Src: t.stride(), Block: t.width, Count: t.height})
	}
	pe.Barrier()
	if pe.Rank() != 0 {
		return nil
	}

	heat := plate.Local()
	coldest, hottest := slices.Min(heat), slices.Max(heat)
	picture := image.NewRGBA(image.Rect(0, 0, t.size, t.size))
	for i, h := range heat {
		// From black through red and yellow to white.
		glow := 3 * (h - coldest) / max(hottest-coldest, 1e-300)
		channel := func(from float64) uint8 { return uint8(255 * min(max(glow-from, 0), 1)) }
		picture.SetRGBA(i%t.size, i/t.size, color.RGBA{channel(0), channel(1), channel(2), 255})
	}
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	return errors.Join(png.Encode(file, picture), file.Close())
}
