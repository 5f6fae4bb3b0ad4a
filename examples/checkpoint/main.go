// Checkpoint saves a grid that is split among the PEs as one file, or reads it
// back with any number of PEs. Cell (r, c) holds r*cols + c, as a float64, and the
// file has the cells in row order with no header.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/pario"
)

type grid struct{ rows, cols int }

func main() {
	var g grid
	pes := flag.Int("n", 4, "number of PEs")
	flag.IntVar(&g.rows, "rows", 1000, "rows of the grid")
	flag.IntVar(&g.cols, "cols", 1000, "columns of the grid")
	write := flag.String("write", "", "save the grid to this `file`")
	read := flag.String("read", "", "read the grid from this `file` and check it")
	flag.Parse()
	log.SetFlags(0)
	if (*write == "") == (*read == "") {
		log.Fatal("checkpoint: give either -write FILE or -read FILE")
	}
	if g.rows < 1 || g.cols < 1 || g.rows > 1<<53/g.cols {
		log.Fatal("checkpoint: -rows and -cols must be at least 1, and make at most 2^53 cells")
	}
	pgas.Main(func(pe *pgas.PE) error {
		if *write != "" {
			return g.write(pe, *write)
		}
		return g.read(pe, *read)
	}, pgas.PEs(*pes))
}

// block is one PE's part of the grid. It may be empty.
type block struct {
	grid
	top, left, height, width int
}

func (g grid) blockOf(pe *pgas.PE) block {
	across := int(math.Sqrt(float64(pe.Size())))
	for pe.Size()%across != 0 {
		across--
	}
	b := block{grid: g}
	b.top, b.height = share(g.rows, pe.Rank()/across, pe.Size()/across)
	b.left, b.width = share(g.cols, pe.Rank()%across, across)
	return b
}

func share(n, part, parts int) (start, count int) {
	start = part*(n/parts) + min(part, n%parts)
	return start, (n + parts - 1 - part) / parts
}

func (b block) layout() pario.Layout {
	return pario.Block([]int{b.rows, b.cols}, []int{b.top, b.left}, []int{b.height, b.width})
}

// cell returns where the block's i-th cell lies, and what it should hold.
func (b block) cell(i int) (row, col int, value float64) {
	row, col = b.top+i/b.width, b.left+i%b.width
	return row, col, float64(row*b.cols + col)
}

func (g grid) write(pe *pgas.PE, name string) error {
	b := g.blockOf(pe)
	cells := make([]float64, b.height*b.width)
	for i := range cells {
		_, _, cells[i] = b.cell(i)
	}
	// Until Commit, the old file stays as it is.
	file, err := pario.Replace[float64](pe.World(), name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // throws the new file away, unless it was committed
	file.SetView(0, b.layout())
	if _, err := file.Own().Together().Write(cells); err != nil {
		return err
	}
	if err := file.Commit(); err != nil {
		return err
	}
	if pe.Rank() == 0 {
		fmt.Printf("wrote %d x %d cells to %s\n", g.rows, g.cols, name)
	}
	return nil
}

func (g grid) read(pe *pgas.PE, name string) error {
	file, err := pario.Open[float64](pe.World(), name)
	if err != nil {
		return err
	}
	size, err := file.Size()
	if err != nil {
		return err
	}
	if want := int64(8 * g.rows * g.cols); size != want {
		how := map[bool]string{true: "short", false: "long"}[size < want]
		return fmt.Errorf("%s is too %s: it has %d bytes, and a grid of %d x %d takes %d; check -rows and -cols", name, how, size, g.rows, g.cols, want)
	}
	b := g.blockOf(pe)
	cells := make([]float64, b.height*b.width)
	file.SetView(0, b.layout())
	if _, err := file.Own().Together().Read(cells); err != nil {
		return err
	}
	for i, got := range cells {
		if row, col, want := b.cell(i); got != want {
			return fmt.Errorf("%s is damaged: cell (%d, %d) holds %v and should hold %v", name, row, col, got, want)
		}
	}
	// Closing is collective, so past it every PE's cells were right.
	if err := file.Close(); err != nil {
		return err
	}
	if pe.Rank() == 0 {
		fmt.Println("verified")
	}
	return nil
}
