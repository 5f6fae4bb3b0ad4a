//go:build !purego

package simd

import "golang.org/x/sys/cpu"

// supported lists the sets of loops that this processor can run, best first.
func supported() []loopSet {
	if !cpu.ARM64.HasASIMD {
		return nil
	}
	return []loopSet{{
		Sum: {i32: addI32NEON, u32: addI32NEON, i64: addI64NEON, u64: addI64NEON, f32: addF32NEON, f64: addF64NEON},
	}}
}

func addI32NEON(dst, a, b *byte, n int)
func addI64NEON(dst, a, b *byte, n int)
func addF32NEON(dst, a, b *byte, n int)
func addF64NEON(dst, a, b *byte, n int)
