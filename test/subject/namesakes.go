package main

import (
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
)

// These functions pose as parts of two files with the same name, and a third.

func inLeft(pe *pgas.PE) {
//line /src/app/left/step/main.go:40
	pe.Barrier()
	collective.ReduceValue(pe.World(), collective.Sum, 1)
}

func inRight(pe *pgas.PE) {
//line /src/app/right/step/main.go:40
	pe.Barrier()
//line /src/app/right/step/only.go:7
	collective.ReduceValue(pe.World(), collective.Sum, 1)
}
