//go:build libshmem

package ofi

import (
	"strings"
	"testing"
)

func TestACProgramIsNotToldToUseGo(t *testing.T) {
	if text := ErrNotBuilt.Error(); strings.Contains(text, "go build") || !strings.Contains(text, "scripts/install") {
		t.Error(text)
	}
}
