package wait_test

import (
	"fmt"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/pgastest"
	"github.com/goshmem/goshmem/wait"
)

func TestSetPrintsItsCondition(t *testing.T) {
	pgastest.Run(t, 1, func(t *testing.T, pe *pgas.PE) {
		a := pgas.Make[int](pe, 2)
		one, each := wait.NewSet(a, wait.GE, 1).Skip([]bool{true, false}), wait.NewSetValues(a, wait.NE, []int{1, 2})
		testkit.Equal(t, "one value", fmt.Sprint(one), "Set(>= 1) on Array[int] of 2 on PE 0 (object 1), 1 skipped")
		testkit.Equal(t, "a value each", fmt.Sprint(each), "Set(!= values) on Array[int] of 2 on PE 0 (object 1), 0 skipped")
		pgas.Free(pe, a)
		testkit.Contains(t, fmt.Sprint(one), "(object 1, freed)")
		testkit.Contains(t, fmt.Sprint(wait.Set[int]{}), "zero Array[int]")
	})
}
