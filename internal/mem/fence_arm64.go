package mem

// ReleaseFence orders earlier loads and stores before later stores.
func ReleaseFence() { FullFence() }

// AcquireFence orders earlier loads before later loads and stores.
func AcquireFence()

// FullFence orders all earlier accesses before all later ones.
func FullFence()
