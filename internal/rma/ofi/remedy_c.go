//go:build libshmem

package ofi

const howToBuild = "its libgoshmem.so was built without libfabric. " +
	"Install libfabric's headers (libfabric-dev), and run goshmem's scripts/install again"
