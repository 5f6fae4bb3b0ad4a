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

#define AVX2(name, step, op, signs) \
TEXT name(SB), NOSPLIT, $0-32 \
	ENTER(signs, Y3) \
loop: \
	VECTOR(step, op, 0, Y0, Y1, Y2, Y3) \
	VECTOR(step, op, 32, Y0, Y1, Y2, Y3) \
	VECTOR(step, op, 64, Y0, Y1, Y2, Y3) \
	VECTOR(step, op, 96, Y0, Y1, Y2, Y3) \
	REPEAT

#define AVX512(name, step, op, signs) \
TEXT name(SB), NOSPLIT, $0-32 \
	ENTER(signs, Z3) \
loop: \
	VECTOR(step, op, 0, Z0, Z1, Z2, Z3) \
	VECTOR(step, op, 64, Z0, Z1, Z2, Z3) \
	REPEAT

AVX2(·addI32AVX2, PLAIN, VPADDD, UNUSED)
AVX2(·addI64AVX2, PLAIN, VPADDQ, UNUSED)
AVX2(·addF32AVX2, PLAIN, VADDPS, UNUSED)
AVX2(·addF64AVX2, PLAIN, VADDPD, UNUSED)
AVX2(·minI32AVX2, PLAIN, VPMINSD, UNUSED)
AVX2(·minU32AVX2, PLAIN, VPMINUD, UNUSED)
AVX2(·minI64AVX2, WIDE_MIN, VPCMPGTQ, UNUSED)
AVX2(·minU64AVX2, UNSIGNED_MIN, VPCMPGTQ, SIGNS64)
AVX2(·minF32AVX2, FLOAT_MIN, VMINPS, UNUSED)
AVX2(·minF64AVX2, FLOAT_MIN, VMINPD, UNUSED)
AVX2(·maxI32AVX2, PLAIN, VPMAXSD, UNUSED)
AVX2(·maxU32AVX2, PLAIN, VPMAXUD, UNUSED)
AVX2(·maxI64AVX2, WIDE_MAX, VPCMPGTQ, UNUSED)
AVX2(·maxU64AVX2, UNSIGNED_MAX, VPCMPGTQ, SIGNS64)
AVX2(·maxF32AVX2, FLOAT_MAX, VMINPS, SIGNS32)
AVX2(·maxF64AVX2, FLOAT_MAX, VMINPD, SIGNS64)
AVX2(·andAVX2, PLAIN, VANDPS, UNUSED)
AVX2(·orAVX2, PLAIN, VORPS, UNUSED)
AVX2(·xorAVX2, PLAIN, VXORPS, UNUSED)

AVX512(·addI32AVX512, PLAIN, VPADDD, UNUSED)
AVX512(·addI64AVX512, PLAIN, VPADDQ, UNUSED)
AVX512(·addF32AVX512, PLAIN, VADDPS, UNUSED)
AVX512(·addF64AVX512, PLAIN, VADDPD, UNUSED)
AVX512(·minI32AVX512, PLAIN, VPMINSD, UNUSED)
AVX512(·minU32AVX512, PLAIN, VPMINUD, UNUSED)
AVX512(·minI64AVX512, PLAIN, VPMINSQ, UNUSED)
AVX512(·minU64AVX512, PLAIN, VPMINUQ, UNUSED)
AVX512(·minF32AVX512, FLOAT_MIN, VMINPS, UNUSED)
AVX512(·minF64AVX512, FLOAT_MIN, VMINPD, UNUSED)
AVX512(·maxI32AVX512, PLAIN, VPMAXSD, UNUSED)
AVX512(·maxU32AVX512, PLAIN, VPMAXUD, UNUSED)
AVX512(·maxI64AVX512, PLAIN, VPMAXSQ, UNUSED)
AVX512(·maxU64AVX512, PLAIN, VPMAXUQ, UNUSED)
AVX512(·maxF32AVX512, FLOAT_MAX, VMINPS, SIGNS32)
AVX512(·maxF64AVX512, FLOAT_MAX, VMINPD, SIGNS64)
AVX512(·andAVX512, PLAIN, VANDPS, UNUSED)
AVX512(·orAVX512, PLAIN, VORPS, UNUSED)
AVX512(·xorAVX512, PLAIN, VXORPS, UNUSED)
