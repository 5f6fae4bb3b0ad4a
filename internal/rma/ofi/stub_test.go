//go:build (!libfabric || !cgo) && !libshmem

package ofi_test

import (
	"testing"

	"github.com/goshmem/goshmem/internal/rma/ofi"
	"github.com/goshmem/goshmem/internal/testkit"
)

func TestOpenWithoutTheTagGivesTheRemedy(t *testing.T) {
	_, err := ofi.Open(ofi.Config{})
	testkit.Fails(t, err, ofi.ErrNotBuilt, "go build -tags libfabric")
}
