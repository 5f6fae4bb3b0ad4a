//go:build !purego

#include "textflag.h"

// Each kernel is func(dst, a, b *byte, n int), where n is a positive multiple of 128.

// The encodings of ADD and FADD on vectors; the assembler has no name for the latter.
#define ADD_4S 0x4ea08400
#define ADD_2D 0x4ee08400
#define FADD_4S 0x4e20d400
#define FADD_2D 0x4e60d400

// Vx = Vx op Vy
#define STEP(op, x, y) WORD $(op | (y << 16) | (x << 5) | x)

#define NEON(name, op) \
TEXT name(SB), NOSPLIT, $0-32 \
	MOVD	dst+0(FP), R0 \
	MOVD	a+8(FP), R1 \
	MOVD	b+16(FP), R2 \
	MOVD	n+24(FP), R3 \
loop: \
	VLD1.P	64(R1), [V0.B16, V1.B16, V2.B16, V3.B16] \
	VLD1.P	64(R2), [V4.B16, V5.B16, V6.B16, V7.B16] \
	STEP(op, 0, 4) \
	STEP(op, 1, 5) \
	STEP(op, 2, 6) \
	STEP(op, 3, 7) \
	VST1.P	[V0.B16, V1.B16, V2.B16, V3.B16], 64(R0) \
	SUBS	$64, R3 \
	BNE	loop \
	RET

NEON(·addI32NEON, ADD_4S)
NEON(·addI64NEON, ADD_2D)
NEON(·addF32NEON, FADD_4S)
NEON(·addF64NEON, FADD_2D)
