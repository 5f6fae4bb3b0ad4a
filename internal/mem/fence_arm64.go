package mem

// AcquireFence orders earlier loads before later loads and stores.
func AcquireFence()

// FullFence orders all earlier accesses before all later ones.
func FullFence()
