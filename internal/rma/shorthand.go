package rma

// Write is an InOrder Put.
func (e *Endpoint) Write(pe int, dst, src []byte) { e.Put(Ordered(pe, dst), src) }

// StartWrite is an InOrder PutNBI.
func (e *Endpoint) StartWrite(pe int, dst, src []byte) { e.PutNBI(Ordered(pe, dst), src) }

// FinishWrites is Complete.
func (e *Endpoint) FinishWrites(pe int) { e.Complete(pe) }

// Apply is an InOrder Update.
func (e *Endpoint) Apply(pe int, word *uint64, a Atomic) { e.Update(OrderedWord(pe, word), a) }

// Exchange is an InOrder Fetch.
func (e *Endpoint) Exchange(pe int, word *uint64, a Atomic) uint64 {
	return e.Fetch(OrderedWord(pe, word), a)
}

// Read is an InOrder Get.
func (e *Endpoint) Read(pe int, dst, src []byte) { e.Get(dst, Ordered(pe, src)) }

// StartRead is an InOrder GetNBI.
func (e *Endpoint) StartRead(pe int, dst, src []byte) { e.GetNBI(dst, Ordered(pe, src)) }

// FinishReads is Complete.
func (e *Endpoint) FinishReads(pe int) { e.Complete(pe) }
