package msg_test

import (
	"bytes"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/msg"
)

func TestRecvSliceFromManyGoroutinesLosesNothing(t *testing.T) {
	pair(t, func(t *testing.T, pe *pgas.PE, world *pgas.Team, other int) {
		const goroutines = 8
		count := goroutines * testkit.Rounds(60)
		text := func(tag int) []byte { return bytes.Repeat([]byte{byte(tag)}, sizes[tag%len(sizes)]) }
		symmetric := pgas.Make[byte](pe, longest).Local()
		received := make([]atomic.Int32, count)
		var all sync.WaitGroup
		for g := range goroutines {
			all.Go(func() {
				for range count / goroutines {
					data, status, err := msg.RecvSlice[byte](world, []int{other, msg.AnySource}[g%2], msg.AnyTag)
					if err != nil || status.Source != other || status.Count != len(data) || !bytes.Equal(data, text(status.Tag)) {
						t.Errorf("got %d bytes, %+v, %v", len(data), status, err)
					}
					received[status.Tag].Add(1)
				}
			})
		}
		for tag := range count {
			buf := text(tag)
			if tag%2 == 0 {
				buf = append(symmetric[:0], buf...)
			}
			msg.Send(world, buf, other, tag)
		}
		all.Wait()
		for tag := range received {
			testkit.Equal(t, "times received", received[tag].Load(), 1)
		}
	})
}

func TestRecvSliceRefusesBadInput(t *testing.T) {
	pair(t, func(t *testing.T, _ *pgas.PE, world *pgas.Team, other int) {
		for _, n := range []int{3, 3000} {
			wrong, right := msg.Isend(world, make([]float64, n), other, 7), msg.Isend(world, []int64{5}, other, 7)
			data, status, err := msg.RecvSlice[int64](world, other, 7)
			testkit.Fails(t, err, msg.ErrType, "float64", "int64")
			testkit.Equal(t, "the dropped one", []any{data == nil, status.Count}, []any{true, n})
			data, _, err = msg.RecvSlice[int64](world, other, 7)
			testkit.Equal(t, "the next", []any{data, err}, []any{[]int64{5}, nil})
			testkit.Must(t, msg.WaitAll(wrong, right))
		}
		testkit.Panics(t, func() { _, _, _ = msg.RecvSlice[int](world, 2, 0) }, "msg: RecvSlice", "rank 2")
		testkit.Panics(t, func() { _, _, _ = msg.RecvSlice[string](world, other, 0) }, "msg: RecvSlice", "pointer")
	})
}
