// Package collective moves and combines data among the members of a team.
//
// All members must make the same calls in the same order, with the same root,
// type and, unless a call says otherwise, length. If they do not, the job ends
// with a report of who called what. So it does if their built-in operators differ.
// Other operators cannot be compared, nor can a built-in one that generic code
// instantiates with its own type parameter. Calls need no barrier between them,
// and do not complete earlier puts.
//
// # Buffers
//
// Any slice of a pointer-free type is a buffer, and each member may choose
// differently. One that lies in the symmetric heap (a.Local()) is read and written
// in place by its peers, during the call only. Any other streams through a staging
// buffer of bounded size. In a team of more than 16, so does a symmetric buffer of
// which each peer uses less than 8 KiB, which would cost more in page tables.
// Source and destination must not overlap, except that they may be the same in
// reductions and scans.
//
// Members may share a source, such as an array made with [pgas.PerNode], and in
// [Broadcast] and [Collect] a whole destination. If a destination overlaps another
// member's buffer in any other way, the job ends with a report.
//
// A call that returns a slice fills dst from its start, and allocates if dst is too
// short. An empty dst, such as buf[:0], is filled up to its capacity.
//
// # Values
//
// [BroadcastValue] and [CollectValue] take any value: a type free of pointers, a type
// that marshals itself to binary, or a string, slice, map, array or struct of values,
// unexported fields included. A pointer, interface, channel or function panics before
// anything is sent, as does a value whose encoding takes more than 2 GiB.
//
// # Reproducibility
//
// Reductions and scans combine operands strictly from left to right in rank order.
// So an operator need not commute, and floating-point results are the same bits on
// every member and in every run, wherever the buffers lie and the members run.
//
// # Several nodes
//
// In a long reduction a node sends about twice the buffer, however many members it has,
// if they have consecutive ranks. Otherwise it sends every member's operands, unless a
// built-in operator combines integers, whose order does not matter.
package collective
