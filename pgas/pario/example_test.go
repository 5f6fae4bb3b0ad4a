package pario_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/pario"
)

// Each PE writes every n-th pair of elements, and the file is replaced in one step.
func Example() {
	pe, err := pgas.Init()
	if err != nil {
		log.Fatal(err)
	}
	name := filepath.Join(os.TempDir(), fmt.Sprint("pairs", os.Getpid()))
	file, err := pario.Replace[uint16](pe.World(), name)
	if err != nil {
		log.Fatal(err)
	}
	file.SetView(0, pario.Strided(2*pe.Rank(), 2, 2*pe.Size()))
	_, err = file.Own().Together().Write([]uint16{1, 2, 3, 0x0405})
	if err = errors.Join(err, file.Commit()); err != nil {
		log.Fatal(err)
	}
	bytes, err := os.ReadFile(name)
	if err = errors.Join(err, os.Remove(name)); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("% x\n", bytes)
	// Output: 01 00 02 00 03 00 05 04
}
