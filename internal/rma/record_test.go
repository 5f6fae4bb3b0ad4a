package rma

import (
	"slices"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/mem"
)

// sink is a Transport that takes everything and delivers nothing.
type sink struct{}

func (sink) Send(int, []byte) bool   { return true }
func (sink) Poll(func(int, []byte))  {}
func (sink) Wait(time.Duration)      {}
func (sink) Wake()                   {}
func (sink) Drain(func(int, []byte)) {}

// No packet may crash the decoder, or reach past the exposed memory.
func FuzzRecords(f *testing.F) {
	const start, size, guard = 4096, 256, 64
	for k := range kinds + 1 {
		for _, offset := range []int{-8, 0, start - 4, start, start + 1, start + size - 8, start + size - 4, 1<<63 - 4} {
			for _, argument := range []uint8{8, 255, Atomic{Op: Add}.code(), Atomic{Op: CompareSwap}.code()} {
				for _, value := range []uint64{8, uint64(newShape(1, 8)), 1<<64 - 1} {
					r := record{newHead(k, argument, offset), value}
					f.Add(append(mem.Bytes(mem.One(&r)), 1, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1))
				}
			}
		}
	}
	f.Fuzz(func(t *testing.T, packet []byte) {
		memory := make([]byte, guard+size+guard)
		e := New(0, []int32{0, 1}, sink{}, func(error) {})
		e.Expose(start, memory[guard:][:size])
		aligned := mem.Bytes(make([]uint64, len(packet)/8+1))
		e.deliver(1, aligned[:copy(aligned, packet)])
		if slices.Max(memory[:guard])|slices.Max(memory[guard+size:]) != 0 {
			t.Error("a record wrote outside the exposed memory")
		}
	})
}
