package pario_test

import (
	"encoding/csv"
	"errors"
	"fmt"
	"log"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/pario"
)

// Each PE parses its own records, though one of them has two lines.
func ExampleOpenLines() {
	pe, err := pgas.Init()
	if err != nil {
		log.Fatal(err)
	}
	lines, err := pario.OpenLines(pe.World(), "testdata/notes.csv", pario.Quoted())
	if err != nil {
		log.Fatal(err)
	}
	records, err := csv.NewReader(lines).ReadAll()
	if err := errors.Join(err, lines.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(collective.ReduceValue(pe.World(), collective.Sum, len(records)), "records")
	// Output: 3 records
}
