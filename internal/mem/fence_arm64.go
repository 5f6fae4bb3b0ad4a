package fence

// Release orders earlier loads and stores before later stores.
func Release() { Full() }

// Acquire orders earlier loads before later loads and stores.
func Acquire()

// Full orders all earlier accesses before all later ones.
func Full()
