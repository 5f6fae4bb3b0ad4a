package symheap_test

import (
	"fmt"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
)

func TestHandlesPrintReadably(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		a, v := pgas.Make[int32](pe, 4).On(1), pgas.New[float64](pe).On(0)
		testkit.Equal(t, "an array", fmt.Sprint(a), "Array[int32] of 4 on PE 1 (object 1)")
		testkit.Equal(t, "a variable", fmt.Sprint(v), "Var[float64] on PE 0 (object 2)")
		testkit.Equal(t, "an element", fmt.Sprint(a.At(3)), "Var[int32] on PE 1 (object 1, at byte 12 of the Array[int32] of 4)")
		testkit.Equal(t, "a zero handle", fmt.Sprint(pgas.Var[int]{}), "zero Var[int]")
		pgas.Free(pe, v)
		testkit.Equal(t, "a freed one", fmt.Sprint(v), "Var[float64] on PE 0 (object 2, freed)")
	}, 2)
}
