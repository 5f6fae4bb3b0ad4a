//go:build !purego

#include "textflag.h"

// func AtomicXor32(word *uint32, bits uint32)
TEXT ·AtomicXor32(SB), NOSPLIT, $0-12
	MOVQ	word+0(FP), AX
	MOVL	bits+8(FP), BX
	LOCK
	XORL	BX, (AX)
	RET

// func AtomicXor64(word *uint64, bits uint64)
TEXT ·AtomicXor64(SB), NOSPLIT, $0-16
	MOVQ	word+0(FP), AX
	MOVQ	bits+8(FP), BX
	LOCK
	XORQ	BX, (AX)
	RET

// func PrefetchForWrite(p *byte)
TEXT ·PrefetchForWrite(SB), NOSPLIT, $0-8
	MOVQ	p+0(FP), AX
	BYTE	$0x0f; BYTE $0x0d; BYTE $0x08 // PREFETCHW (AX), which the assembler lacks
	RET
