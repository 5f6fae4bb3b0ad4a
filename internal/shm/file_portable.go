//go:build !linux || pgasportable

package shm

import (
	"os"

	"github.com/goshmem/goshmem/internal/alloc"
)

func createFile() (*os.File, error) {
	file, err := os.CreateTemp("", "goshmem")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// CanPunch reports whether the file can give pages back to the system.
const CanPunch = false

func punch(*os.File, int, int) bool { return false }

// ResidentIn returns how many bytes of a part of the file are known to take up memory.
func (File) ResidentIn(alloc.Block) int { return 0 }

func (File) nextData(offset int) int { return offset }

func collapse([]byte, bool) bool { return false }

func excludeFromDumps([]byte) {}
