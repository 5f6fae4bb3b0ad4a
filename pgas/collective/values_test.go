package collective_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

func TestValuesWithPointers(t *testing.T) {
	type record struct {
		name string
		tags map[string][]int
		when time.Time
	}
	recordOf := func(rank int) record {
		return record{strings.Repeat("x", rank*rank*5000), map[string][]int{"rank": {rank}, "nil": nil}, time.Unix(int64(rank), 0).UTC()}
	}
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		world, own := pe.World(), recordOf(pe.Rank())
		var want []record
		for root := range pe.Size() {
			want = append(want, recordOf(root))
			testkit.Equal(t, "record", collective.BroadcastValue(world, own, root), want[root])
			testkit.Equal(t, "string", collective.BroadcastValue(world, own.name, root), want[root].name)
		}
		testkit.Equal(t, "records", collective.CollectValue(world, own), want)
		testkit.Equal(t, "nothing", len(collective.CollectValue(world, struct{}{})), pe.Size())

		testkit.Panics(t, func() { collective.BroadcastValue(world, "x", pe.Size()) }, "BroadcastValue", "no root")
		testkit.Panics(t, func() { collective.CollectValue(world, struct{ cause error }{}) }, "CollectValue", ".cause is an interface")
	}, 1, 2, 5)
}

func TestFirstError(t *testing.T) {
	pgastest.Run(t, 4, func(t *testing.T, pe *pgas.PE) {
		testkit.Must(t, collective.FirstError(pe.World(), nil))

		_, absent := os.Open(fmt.Sprint("absent", pe.Rank()))
		own := []error{nil, absent, io.EOF, nil}[pe.Rank()]
		err := collective.FirstError(pe.World(), own)
		testkit.Fails(t, err, fs.ErrNotExist, "PE 1: open absent1")
		testkit.Equal(t, "is another error", errors.Is(err, io.EOF), false)
		testkit.Equal(t, "wraps the original", errors.Is(err, absent), pe.Rank() == 1)

		reversed, err := pe.World().Split(0, -pe.Rank())
		testkit.Must(t, err)
		testkit.Fails(t, collective.FirstError(reversed, own), io.EOF, "PE 2: EOF")
	})
}
