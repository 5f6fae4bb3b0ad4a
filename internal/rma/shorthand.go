package rma

// Write is an InOrder Put.
func (e *Endpoint) Write(pe int, dst, src []byte) { e.Put(Ordered(pe, dst), src) }

// StartWrite is an InOrder PutNBI.
func (e *Endpoint) StartWrite(pe int, dst, src []byte) { e.PutNBI(Ordered(pe, dst), src) }

// FinishWrites is Complete.
func (e *Endpoint) FinishWrites(pe int) { e.Complete(pe) }

// Read is an InOrder Get.
func (e *Endpoint) Read(pe int, dst, src []byte) { e.Get(dst, Ordered(pe, src)) }

// StartRead is an InOrder GetNBI.
func (e *Endpoint) StartRead(pe int, dst, src []byte) { e.GetNBI(dst, Ordered(pe, src)) }

// FinishReads is Complete.
func (e *Endpoint) FinishReads(pe int) { e.Complete(pe) }
