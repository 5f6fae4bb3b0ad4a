//go:build !purego

package simd

import "golang.org/x/sys/cpu"

// supported lists the sets of loops that this processor can run, best first.
func supported() (sets []loopSet) {
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ {
		sets = append(sets, avx512)
	}
	if cpu.X86.HasAVX2 {
		sets = append(sets, avx2)
	}
	return sets
}

var avx2 = loopSet{
	Sum: {i32: addI32AVX2, u32: addI32AVX2, i64: addI64AVX2, u64: addI64AVX2, f32: addF32AVX2, f64: addF64AVX2},
	Min: {i32: minI32AVX2, u32: minU32AVX2, i64: minI64AVX2, u64: minU64AVX2, f32: minF32AVX2, f64: minF64AVX2},
	Max: {i32: maxI32AVX2, u32: maxU32AVX2, i64: maxI64AVX2, u64: maxU64AVX2, f32: maxF32AVX2, f64: maxF64AVX2},
	And: {bits: andAVX2},
	Or:  {bits: orAVX2},
	Xor: {bits: xorAVX2},
}

var avx512 = loopSet{
	Sum: {i32: addI32AVX512, u32: addI32AVX512, i64: addI64AVX512, u64: addI64AVX512, f32: addF32AVX512, f64: addF64AVX512},
	Min: {i32: minI32AVX512, u32: minU32AVX512, i64: minI64AVX512, u64: minU64AVX512, f32: minF32AVX512, f64: minF64AVX512},
	Max: {i32: maxI32AVX512, u32: maxU32AVX512, i64: maxI64AVX512, u64: maxU64AVX512, f32: maxF32AVX512, f64: maxF64AVX512},
	And: {bits: andAVX512},
	Or:  {bits: orAVX512},
	Xor: {bits: xorAVX512},
}

func addI32AVX2(dst, a, b *byte, n int)
func addI64AVX2(dst, a, b *byte, n int)
func addF32AVX2(dst, a, b *byte, n int)
func addF64AVX2(dst, a, b *byte, n int)
func minI32AVX2(dst, a, b *byte, n int)
func minU32AVX2(dst, a, b *byte, n int)
func minI64AVX2(dst, a, b *byte, n int)
func minU64AVX2(dst, a, b *byte, n int)
func minF32AVX2(dst, a, b *byte, n int)
func minF64AVX2(dst, a, b *byte, n int)
func maxI32AVX2(dst, a, b *byte, n int)
func maxU32AVX2(dst, a, b *byte, n int)
func maxI64AVX2(dst, a, b *byte, n int)
func maxU64AVX2(dst, a, b *byte, n int)
func maxF32AVX2(dst, a, b *byte, n int)
func maxF64AVX2(dst, a, b *byte, n int)
func andAVX2(dst, a, b *byte, n int)
func orAVX2(dst, a, b *byte, n int)
func xorAVX2(dst, a, b *byte, n int)

func addI32AVX512(dst, a, b *byte, n int)
func addI64AVX512(dst, a, b *byte, n int)
func addF32AVX512(dst, a, b *byte, n int)
func addF64AVX512(dst, a, b *byte, n int)
func minI32AVX512(dst, a, b *byte, n int)
func minU32AVX512(dst, a, b *byte, n int)
func minI64AVX512(dst, a, b *byte, n int)
func minU64AVX512(dst, a, b *byte, n int)
func minF32AVX512(dst, a, b *byte, n int)
func minF64AVX512(dst, a, b *byte, n int)
func maxI32AVX512(dst, a, b *byte, n int)
func maxU32AVX512(dst, a, b *byte, n int)
func maxI64AVX512(dst, a, b *byte, n int)
func maxU64AVX512(dst, a, b *byte, n int)
func maxF32AVX512(dst, a, b *byte, n int)
func maxF64AVX512(dst, a, b *byte, n int)
func andAVX512(dst, a, b *byte, n int)
func orAVX512(dst, a, b *byte, n int)
func xorAVX512(dst, a, b *byte, n int)
