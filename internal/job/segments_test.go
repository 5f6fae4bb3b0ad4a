package job

import (
	"errors"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestReservationShrinksToFit(t *testing.T) {
	const pes, room = 4, 1 << 30
	for refusal, remedy := range map[syscall.Errno]string{syscall.ENOSPC: "TMPDIR", syscall.EFBIG: "TMPDIR", syscall.ENOMEM: "ulimit -v"} {
		var reserved int
		try := func(heap, arena, rest int) error {
			if pes*(heap+arena)+rest >= room {
				return &os.PathError{Op: "truncate", Path: "file", Err: refusal}
			}
			reserved = heap
			return nil
		}
		for _, needed := range []int{8 << 20, 200 << 20} { // halving alone would step past the second
			if err := shrinkToFit(pes, addressSpace, 32<<30, needed, try); err != nil || reserved < max(needed, room/pes/4) {
				t.Errorf("%v: needed %d and reserved %d: %v", refusal, needed, reserved, err)
			}
		}
		if err := shrinkToFit(pes, addressSpace, 32<<30, room/pes, try); err == nil || !strings.Contains(err.Error(), remedy) {
			t.Errorf("%v: heaps that cannot fit give %v", refusal, err)
		}
	}
	if err := shrinkToFit(pes, addressSpace, 32<<30, 8<<20, func(int, int, int) error { return syscall.EIO }); !errors.Is(err, syscall.EIO) {
		t.Errorf("another error gives %v", err)
	}
}
