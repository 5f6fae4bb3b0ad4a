//go:build !linux || pgasportable

package mapping

import "os"

func create() (*os.File, error) {
	file, err := os.CreateTemp("", "goshmem")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

func punch(*os.File, int, int) bool { return false }

func excludeFromDumps([]byte) {}
