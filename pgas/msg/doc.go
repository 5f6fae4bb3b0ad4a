// Package msg sends typed messages between the members of a team, with MPI's
// matching rules. It is safe from any number of goroutines.
//
// # Matching
//
// A receive matches a message of the same team if their source and tag agree, or
// it names [AnySource] or [AnyTag]. Tags are from 0 up. Two messages from one PE
// that match the same receive arrive in the order they were sent, and two receives
// that match the same message are served in the order they were posted. A PE may
// send to itself, and a message may be empty. The time to match a message does not
// depend on how many messages, receives or goroutines are waiting, or on their order.
//
// A message that is longer than the buffer, or of another element type, is dropped,
// and the receive fails with [ErrTooLong] or [ErrType]. Later ones are unharmed.
//
// # Progress and memory
//
// A send is complete when its buffer may be reused. A message of up to 4 KiB is eager: it
// does not wait for its receive, as long as this sender's unmatched messages at that
// receiver come to no more than 4 MiB, each counted as at least 128 bytes. That holds
// whatever the receiver is doing: in a barrier, waiting for a lock, or computing. Any other
// send is a rendezvous, complete when the message has been received. So a fast sender is held
// back, and a program that may pass these limits before its receives are posted needs [Isend].
//
// A transfer that is posted on both sides goes on while the PEs compute or sleep.
// Within a node, a large one takes a single copy if either buffer lies in the symmetric
// heap. Between nodes it is quickest if both do, and a short one is a single packet.
// Messages that nobody has received are reported when the job ends.
package msg
