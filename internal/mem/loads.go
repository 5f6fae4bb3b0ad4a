package mem

import "runtime"

// WeakLoads reports whether the processor lets later accesses pass a load.
const WeakLoads = runtime.GOARCH != "amd64"

// AfterLoads is AcquireFence for the processor alone, and on amd64 no instruction at all.
// Something else must hold the compiler back, such as a call or an atomic.
func AfterLoads() {
	if WeakLoads {
		AcquireFence()
	}
}
