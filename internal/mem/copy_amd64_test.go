//go:build !purego

package mem

import "testing"

func TestCopyCachedAsOnTheOtherKindOfProcessor(t *testing.T) {
	actual := builtInUsesRepMovs
	defer func() { builtInUsesRepMovs = actual }()
	builtInUsesRepMovs = func() bool { return !actual() }
	TestCopyCached(t)
}
