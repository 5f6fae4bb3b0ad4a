//go:build !purego

#include "textflag.h"

// Each kernel is func(dst, a, b *byte, n int), where n is a positive multiple of
// 128. Both widths use the same loop and, where they can, the same step.
//
// A step computes x = x OP y. It may overwrite y and t; s holds the sign bits.

#define PLAIN(op, x, y, t, s) op y, x, x

// MINPS returns one fixed operand if either is NaN or both are zero. The OR of
// both orders is NaN if either is, and -0 if either zero is: Go's min.
#define FLOAT_MIN(op, x, y, t, s) \
	op	y, x, t \
	op	x, y, x \
	VORPS	t, x, x

// max(x, y) is -min(-x, -y).
#define FLOAT_MAX(op, x, y, t, s) \
	VXORPS	s, x, x \
	VXORPS	s, y, y \
	FLOAT_MIN(op, x, y, t, s) \
	VXORPS	s, x, x

// AVX2 has no 64-bit min or max, and compares only signed words.
#define WIDE_MIN(op, x, y, t, s) \
	op	y, x, t \
	VBLENDVPD	t, y, x, x

#define WIDE_MAX(op, x, y, t, s) \
	op	x, y, t \
	VBLENDVPD	t, y, x, x

#define UNSIGNED(step, op, x, y, t, s) \
	VXORPS	s, x, x \
	VXORPS	s, y, y \
	step(op, x, y, t, s) \
	VXORPS	s, x, x

#define UNSIGNED_MIN(op, x, y, t, s) UNSIGNED(WIDE_MIN, op, x, y, t, s)
#define UNSIGNED_MAX(op, x, y, t, s) UNSIGNED(WIDE_MAX, op, x, y, t, s)

#define SIGNS32 $0x8000000080000000
#define SIGNS64 $0x8000000000000000
#define UNUSED $0

#define VECTOR(step, op, offset, x, y, t, s) \
	VMOVUPS	offset(SI)(AX*1), x \
	VMOVUPS	offset(DX)(AX*1), y \
	step(op, x, y, t, s) \
	VMOVUPS	x, offset(DI)(AX*1)

#define ENTER(signs, s) \
	MOVQ	signs, AX \
	VMOVQ	AX, X3 \
	VPBROADCASTQ	X3, s \
	MOVQ	dst+0(FP), DI \
	MOVQ	a+8(FP), SI \
	MOVQ	b+16(FP), DX \
	MOVQ	n+24(FP), CX \
	XORQ	AX, AX

#define REPEAT \
	ADDQ	$128, AX \
	CMPQ	AX, CX \
	JB	loop \
	VZEROUPPER \
	RET

#define AVX2(step, op, signs) \
	ENTER(signs, Y3) \
loop: \
	VECTOR(step, op, 0, Y0, Y1, Y2, Y3) \
	VECTOR(step, op, 32, Y0, Y1, Y2, Y3) \
	VECTOR(step, op, 64, Y0, Y1, Y2, Y3) \
	VECTOR(step, op, 96, Y0, Y1, Y2, Y3) \
	REPEAT

#define AVX512(step, op, signs) \
	ENTER(signs, Z3) \
loop: \
	VECTOR(step, op, 0, Z0, Z1, Z2, Z3) \
	VECTOR(step, op, 64, Z0, Z1, Z2, Z3) \
	REPEAT

TEXT ·addI32AVX2(SB), NOSPLIT, $0-32
	AVX2(PLAIN, VPADDD, UNUSED)

TEXT ·addI64AVX2(SB), NOSPLIT, $0-32
	AVX2(PLAIN, VPADDQ, UNUSED)

TEXT ·addF32AVX2(SB), NOSPLIT, $0-32
	AVX2(PLAIN, VADDPS, UNUSED)

TEXT ·addF64AVX2(SB), NOSPLIT, $0-32
	AVX2(PLAIN, VADDPD, UNUSED)

TEXT ·minI32AVX2(SB), NOSPLIT, $0-32
	AVX2(PLAIN, VPMINSD, UNUSED)

TEXT ·minU32AVX2(SB), NOSPLIT, $0-32
	AVX2(PLAIN, VPMINUD, UNUSED)

TEXT ·minI64AVX2(SB), NOSPLIT, $0-32
	AVX2(WIDE_MIN, VPCMPGTQ, UNUSED)

TEXT ·minU64AVX2(SB), NOSPLIT, $0-32
	AVX2(UNSIGNED_MIN, VPCMPGTQ, SIGNS64)

TEXT ·minF32AVX2(SB), NOSPLIT, $0-32
	AVX2(FLOAT_MIN, VMINPS, UNUSED)

TEXT ·minF64AVX2(SB), NOSPLIT, $0-32
	AVX2(FLOAT_MIN, VMINPD, UNUSED)

TEXT ·maxI32AVX2(SB), NOSPLIT, $0-32
	AVX2(PLAIN, VPMAXSD, UNUSED)

TEXT ·maxU32AVX2(SB), NOSPLIT, $0-32
	AVX2(PLAIN, VPMAXUD, UNUSED)

TEXT ·maxI64AVX2(SB), NOSPLIT, $0-32
	AVX2(WIDE_MAX, VPCMPGTQ, UNUSED)

TEXT ·maxU64AVX2(SB), NOSPLIT, $0-32
	AVX2(UNSIGNED_MAX, VPCMPGTQ, SIGNS64)

TEXT ·maxF32AVX2(SB), NOSPLIT, $0-32
	AVX2(FLOAT_MAX, VMINPS, SIGNS32)

TEXT ·maxF64AVX2(SB), NOSPLIT, $0-32
	AVX2(FLOAT_MAX, VMINPD, SIGNS64)

TEXT ·andAVX2(SB), NOSPLIT, $0-32
	AVX2(PLAIN, VANDPS, UNUSED)

TEXT ·orAVX2(SB), NOSPLIT, $0-32
	AVX2(PLAIN, VORPS, UNUSED)

TEXT ·xorAVX2(SB), NOSPLIT, $0-32
	AVX2(PLAIN, VXORPS, UNUSED)

TEXT ·addI32AVX512(SB), NOSPLIT, $0-32
	AVX512(PLAIN, VPADDD, UNUSED)

TEXT ·addI64AVX512(SB), NOSPLIT, $0-32
	AVX512(PLAIN, VPADDQ, UNUSED)

TEXT ·addF32AVX512(SB), NOSPLIT, $0-32
	AVX512(PLAIN, VADDPS, UNUSED)

TEXT ·addF64AVX512(SB), NOSPLIT, $0-32
	AVX512(PLAIN, VADDPD, UNUSED)

TEXT ·minI32AVX512(SB), NOSPLIT, $0-32
	AVX512(PLAIN, VPMINSD, UNUSED)

TEXT ·minU32AVX512(SB), NOSPLIT, $0-32
	AVX512(PLAIN, VPMINUD, UNUSED)

TEXT ·minI64AVX512(SB), NOSPLIT, $0-32
	AVX512(PLAIN, VPMINSQ, UNUSED)

TEXT ·minU64AVX512(SB), NOSPLIT, $0-32
	AVX512(PLAIN, VPMINUQ, UNUSED)

TEXT ·minF32AVX512(SB), NOSPLIT, $0-32
	AVX512(FLOAT_MIN, VMINPS, UNUSED)

TEXT ·minF64AVX512(SB), NOSPLIT, $0-32
	AVX512(FLOAT_MIN, VMINPD, UNUSED)

TEXT ·maxI32AVX512(SB), NOSPLIT, $0-32
	AVX512(PLAIN, VPMAXSD, UNUSED)

TEXT ·maxU32AVX512(SB), NOSPLIT, $0-32
	AVX512(PLAIN, VPMAXUD, UNUSED)

TEXT ·maxI64AVX512(SB), NOSPLIT, $0-32
	AVX512(PLAIN, VPMAXSQ, UNUSED)

TEXT ·maxU64AVX512(SB), NOSPLIT, $0-32
	AVX512(PLAIN, VPMAXUQ, UNUSED)

TEXT ·maxF32AVX512(SB), NOSPLIT, $0-32
	AVX512(FLOAT_MAX, VMINPS, SIGNS32)

TEXT ·maxF64AVX512(SB), NOSPLIT, $0-32
	AVX512(FLOAT_MAX, VMINPD, SIGNS64)

TEXT ·andAVX512(SB), NOSPLIT, $0-32
	AVX512(PLAIN, VANDPS, UNUSED)

TEXT ·orAVX512(SB), NOSPLIT, $0-32
	AVX512(PLAIN, VORPS, UNUSED)

TEXT ·xorAVX512(SB), NOSPLIT, $0-32
	AVX512(PLAIN, VXORPS, UNUSED)
