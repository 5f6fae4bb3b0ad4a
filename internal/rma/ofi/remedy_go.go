//go:build !libshmem

package ofi

const howToBuild = "install libfabric's headers, and build it with CGO_ENABLED=1 go build -tags libfabric"
