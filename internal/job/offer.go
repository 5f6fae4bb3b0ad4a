package job

import "github.com/goshmem/goshmem/internal/alloc"

// Offer allows RDMA to a block of the segments that this PE has allocated, and reports whether any may follow.
// No page of the block may go back to the system once peers have used it, until Withdraw.
func (j *Job) Offer(block alloc.Block) bool { return j.RMA.Offer(j.inFile(block)) }

// Withdraw undoes the offers within a block. It may wait for other PEs' progress, but not for their programs.
func (j *Job) Withdraw(block alloc.Block) { j.RMA.Withdraw(j.inFile(block)) }

func (j *Job) inFile(block alloc.Block) alloc.Block {
	return alloc.Block{Offset: j.Area.End() + block.Offset, Size: block.Size}
}

// offerStatics covers a C program's globals, which last as long as the process.
func (j *Job) offerStatics() {
	j.Offer(alloc.Block{Offset: (j.Rank+1)*j.Stride - Statics, Size: Statics})
}
