#include "textflag.h"

// func AcquireFence()
TEXT ·AcquireFence(SB), NOSPLIT|NOFRAME, $0-0
	DMB	$0x9 // ISHLD
	RET

// func FullFence()
TEXT ·FullFence(SB), NOSPLIT|NOFRAME, $0-0
	DMB	$0xb // ISH
	RET
