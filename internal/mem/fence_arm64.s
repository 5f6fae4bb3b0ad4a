#include "textflag.h"

// func Acquire()
TEXT ·Acquire(SB), NOSPLIT|NOFRAME, $0-0
	DMB	$0x9 // ISHLD
	RET

// func Full()
TEXT ·Full(SB), NOSPLIT|NOFRAME, $0-0
	DMB	$0xb // ISH
	RET
