// Package dist holds containers that are spread over the PEs.
//
// An [Array] is one array with global indices, which any PE reads and writes with
// puts, gets and atomics. A [Mailbox] runs a handler on the PE where the data is. A
// [Map] gives each key an owner, which merges the values put under it. Mailboxes and
// maps send in batches, and [Drain] waits until every item has been handled.
//
// A [Grid] is an array of several dimensions, cut into tiles with halos; package npy
// saves and loads one. A [Service] calls a function on another PE, and returns its
// answer. [SortFunc] sorts the items of all members.
//
// # Values
//
// Mailbox items, map keys and values, queries, answers and items to sort may be of a
// type free of pointers, a type that marshals itself to binary, or a string, slice, map,
// array or struct of those, unexported fields included. A pointer, interface, channel or
// function panics when the container is made. An item's encoding may take up to 2 GiB.
//
// # Handlers of mailboxes
//
// One goroutine at a time may use a team's mailboxes and maps. Their handlers run
// one at a time on that goroutine, inside Send, Put or Drain, so they need no lock.
// A handler may send to any of them. A collective call in a handler panics.
//
// Memory is bounded because Send and Put wait when their target is behind, until it
// calls Send, Put or Drain. So call Drain before any other collective or wait that
// follows sending: a collective on the same team panics until then. Only what handlers
// send can queue without limit. An item that is never drained, or that reaches a freed
// mailbox, fails the job. A handler that panics loses only its own item.
package dist
