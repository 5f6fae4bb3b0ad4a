package collective

// SetSlotSize lets tests pass the staging size with short buffers.
func SetSlotSize(bytes int) { slotSize = bytes }
