//go:build libfabric && cgo

package ofi

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"
)

// Built reports whether this program has libfabric support.
const Built = true

// Network is one PE's end of the network. It lasts as long as the process.
type Network struct {
	config    Config
	fabric    *fabric
	token     token
	addresses [][]byte      // by PE
	peers     map[int]*peer // made on first use
	windows   []window      // our own

	idleSends, idleTransfers []*operation
	unposted                 []*operation // receives
	watch
	prober
	waker
	drains           uint64 // how many have begun
	draining, failed bool
}

const (
	defaultTimeout = 10 * time.Second
	minSecret      = 16
	receives       = 2 * maxCompletions // buffers; the provider holds back messages that find none
	protocolSize   = 4                  // an address starts with this much of a digest of its protocol
)

// Open loads libfabric and starts to listen. Connect must come before any other use.
func Open(config Config) (*Network, error) {
	if len(config.Secret) < minSecret {
		return nil, fmt.Errorf("the job's secret has %d bytes, and needs %d", len(config.Secret), minSecret)
	}
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	f, err := openFabric(config.Library)
	if err != nil {
		return nil, err
	}
	if f.maxMessage < maxFrame {
		return nil, fmt.Errorf("libfabric's provider %s carries only %d bytes in a message: set FI_PROVIDER to another", f.provider, f.maxMessage)
	}
	n := &Network{config: config, fabric: f, token: newToken(config.Secret), peers: map[int]*peer{}}
	for range receives {
		op, err := f.newOperation(maxFrame)
		if err != nil {
			return nil, err
		}
		n.unposted = append(n.unposted, op)
	}
	if err := errors.Join(n.postReceives(), n.openWaker()); err != nil {
		return nil, fmt.Errorf("cannot listen to the network: %w", err)
	}
	return n, nil
}

// Address returns what other PEs need to reach this one: 20 bytes for IPv4. It is no secret.
func (n *Network) Address() []byte {
	digest := sha256.Sum256([]byte(n.fabric.protocol))
	return append(digest[:protocolSize], n.fabric.name...)
}

// Connect takes the address of every PE, and keeps them. PEs connect when they first talk.
func (n *Network) Connect(addresses [][]byte) error {
	if len(addresses) != n.config.Size {
		return fmt.Errorf("got %d network addresses for %d PEs", len(addresses), n.config.Size)
	}
	protocol := n.Address()[:protocolSize]
	for pe, address := range addresses {
		if !bytes.HasPrefix(address, protocol) {
			return fmt.Errorf("PE %d does not use libfabric's provider %s as PE %d does, or has another kind of address: "+
				"give all hosts the same libfabric and FI_PROVIDER", pe, n.fabric.provider, n.config.Rank)
		}
	}
	n.addresses = addresses
	return nil
}

// Send implements rma.Transport.
func (n *Network) Send(pe int, packet []byte) bool {
	p := n.peer(pe)
	if p.hasLeft && p.finalHeard <= n.drains {
		p.hasLeft = false // we have left too, so this packet is of the next Init
	}
	return n.send(p, packetFrame, packet) || p.hasLeft && (p.refused || p.broken != nil) // a PE that has left needs nothing
}

// Poll implements rma.Transport.
func (n *Network) Poll(deliver func(from int, packet []byte)) {
	// Buffers go back at the next poll, so that a reply does not wait for that. A poll ends
	// fewer receives than there are buffers: if all are used, more completions remain.
	reposting := n.postReceives()
	err := n.fabric.poll(func(op *operation, length int, err error) {
		if op.peer != nil {
			n.complete(op, err)
			return
		}
		// A receive that fails or overflows may be a stranger's doing. If it lost a PE's
		// frame, the gap in the sequence will tell.
		if err == nil && length <= len(op.buffer) {
			n.receive(op.buffer[:length], deliver)
		}
		n.unposted = append(n.unposted, op)
	})
	if err := cmp.Or(reposting, err); err != nil {
		n.fail(fmt.Errorf("libfabric cannot receive (%w): set FI_LOG_LEVEL=warn to see why", err))
	}
	if n.probeDue.Load() {
		n.probe()
	}
	n.tend()
}

func (n *Network) postReceives() error {
	for last := len(n.unposted) - 1; last >= 0; last-- {
		err := n.fabric.receive(n.unposted[last])
		switch {
		case errors.Is(err, errAgain):
			return nil
		case err != nil:
			return err
		}
		n.unposted = n.unposted[:last]
	}
	return nil
}

// Drain implements rma.Transport. A send can complete while its bytes are still in a
// socket's buffer, which an exit may discard. So each pair ends with an exchange of final
// frames: a peer's shows that it has all of ours, or is leaving too. They carry the number
// of the Drain, since the PEs may join again. Drain gives up on peers that take longer than
// the timeout, and reports nothing.
func (n *Network) Drain(deliver func(from int, packet []byte)) {
	n.drains++
	n.draining = true
	for _, p := range n.peers {
		n.attend(p)
	}
	for len(n.busy) > 0 {
		n.Poll(deliver)
		if len(n.busy) > 0 {
			n.block(-1, retryEvery)
		}
	}
	n.draining = false
	for _, p := range n.peers {
		p.hasLeft = p.hasLeft || p.finalHeard < n.drains // we gave up on it
	}
}

func (n *Network) fail(err error) {
	if !n.failed && !n.draining {
		n.failed = true
		n.config.Fail(err)
	}
}
