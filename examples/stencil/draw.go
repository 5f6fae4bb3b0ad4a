package main

import (
	"errors"
	"image"
	"image/color"
	"image/png"
	"os"
	"slices"

	"github.com/goshmem/goshmem/pgas/dist"
)

// draw fetches the whole field from its owners, and saves it as a picture.
func draw(field *dist.Grid[float64], name string) error {
	size := field.Shape()[0]
	heat := make([]float64, size*size)
	field.Get(heat, []int{0, 0}, field.Shape())

	coldest, hottest := slices.Min(heat), slices.Max(heat)
	picture := image.NewRGBA(image.Rect(0, 0, size, size))
	for i, h := range heat {
		// From black through red and yellow to white.
		glow := 3 * (h - coldest) / max(hottest-coldest, 1e-300)
		channel := func(from float64) uint8 { return uint8(255 * min(max(glow-from, 0), 1)) }
		picture.SetRGBA(i%size, i/size, color.RGBA{channel(0), channel(1), channel(2), 255})
	}
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	return errors.Join(png.Encode(file, picture), file.Close())
}
