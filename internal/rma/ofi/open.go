//go:build libfabric && cgo

package ofi

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"time"
)

// Built reports whether this program has libfabric support.
const Built = true

const (
	defaultTimeout = time.Minute
	minSecret      = 16

	// The provider holds back messages that find no buffer. A poll ends fewer receives than there
	// are buffers, so if all are used, completions remain and no wait blocks.
	receives = 2 * maxCompletions
)

// Open loads libfabric and starts to listen. It is collective. PEs connect when they first talk.
func Open(config Config) (*Network, error) {
	if len(config.Secret) < minSecret {
		return nil, fmt.Errorf("the job's secret has %d bytes, and needs %d", len(config.Secret), minSecret)
	}
	config.Timeout, config.Address = cmp.Or(config.Timeout, defaultTimeout), config.Address.Unmap().WithZone("")
	n := &Network{config: config, peers: make([]*peer, len(config.Nodes)), joined: true}

	cached := mayCache(config.Library)
	defer configureLibrary(len(config.Nodes))()
	offers, free, err := listOffers(config.Library)
	if err != nil {
		return nil, blameDescriptors(err)
	}
	defer free()
	own, err := optionsOf(offers, config.Address)
	if err != nil {
		return nil, err
	}
	job, err := n.exchangeGreetings(greeting{Library: libraryVersion(), Ready: n.readiness(own, cached)}, own)
	if err != nil {
		return nil, err
	}
	if n.keys, err = newKeys(config.Secret, job.salt, config.Plain); err != nil {
		return nil, err
	}
	if err := n.openWaker(); err != nil {
		return nil, blameDescriptors(fmt.Errorf("cannot listen to the network: %w", err))
	}
	if err := n.connect(own, job); err != nil {
		return nil, err
	}
	if n.Pins() {
		n.pinBudget = n.budgetForPins()
	}
	n.startWatch()
	return n, nil
}

// set sets a variable until undo is called.
func set(name, value string) (undo func()) {
	old, wasSet := os.LookupEnv(name)
	_ = os.Setenv(name, value) // the name is valid
	if wasSet {
		return func() { _ = os.Setenv(name, old) }
	}
	return func() { _ = os.Unsetenv(name) }
}

// setDefault is set, unless the user has set the variable.
func setDefault(name, value string) (undo func()) {
	if _, isSet := os.LookupEnv(name); isSet {
		return func() {}
	}
	return set(name, value)
}

// placeOnNode returns how many of the node's PEs come before this one, and how many it has.
func (n *Network) placeOnNode() (index, pes int) {
	for pe, node := range n.config.Nodes {
		if node == n.config.Nodes[n.config.Rank] {
			index += count(pe < n.config.Rank)
			pes++
		}
	}
	return index, pes
}

// A greeting is what each PE tells all others first. A node's first PE adds its cards, and then its other interfaces.
type greeting struct {
	Version uint32
	Library uint32 // libfabric's version
	Plain   bool
	Salt    [16]byte
	Ready   readiness
	Cards   uint8
}

// version changes with the format of greetings or frames.
const version = 0x70676104

// greetings is what all of them come to.
type greetings struct {
	ready          []readiness // by PE
	cards, tcp     [][]iface   // by host
	salt           []byte      // every PE has contributed to it
	mixedLibraries bool
}

// exchangeGreetings completes this PE's greeting, and reads those of all.
func (n *Network) exchangeGreetings(g greeting, own options) (job greetings, err error) {
	rank, library := n.config.Rank, g.Library
	g.Version, g.Plain, g.Cards = version, n.config.Plain, uint8(len(own.cards))
	rand.Read(g.Salt[:])
	message, _ := binary.Append(nil, binary.LittleEndian, g) // it fails only for types without a size
	if index, _ := n.placeOnNode(); index == 0 {
		list := interfaces(slices.Concat(own.cards, own.tcp), n.config.Address)
		message, _ = binary.Append(message, binary.LittleEndian, list)
	}
	all, err := n.config.Allgather(message)
	if err != nil {
		return job, err
	}
	digest := sha256.New()
	for pe, message := range all {
		length, err := binary.Decode(message, binary.LittleEndian, &g)
		switch {
		case err != nil || g.Version != version:
			return job, fmt.Errorf("%s and %s have different versions of goshmem: give all hosts the same build", n.name(rank), n.name(pe))
		case g.Plain != n.config.Plain:
			return job, fmt.Errorf("%s and %s disagree on whether to encrypt: give all hosts the same PGAS_ENCRYPT", n.name(rank), n.name(pe))
		}
		digest.Write(g.Salt[:])
		job.ready = append(job.ready, g.Ready)
		job.mixedLibraries = job.mixedLibraries || g.Library != library
		if rest := message[length:]; len(rest) > 0 {
			list := make([]iface, len(rest)/binary.Size(iface{}))
			_, _ = binary.Decode(rest, binary.LittleEndian, list) // rest is long enough
			cards := min(int(g.Cards), len(list))
			job.cards, job.tcp = append(job.cards, list[:cards]), append(job.tcp, list[cards:])
		}
	}
	job.salt = digest.Sum(nil)
	return job, nil
}

// listen opens this PE's turn of the interfaces that its host uses.
func (n *Network) listen(interfaces []offer) (err error) {
	index, _ := n.placeOnNode()
	o := interfaces[index%len(interfaces)]
	if n.fabric, err = openFabric(o); err != nil {
		return blameDescriptors(err)
	}
	if n.fabric.maxMessage < maxFrame {
		return fmt.Errorf("libfabric's provider %s carries only %d bytes in a message: set FI_PROVIDER to another", o.provider, n.fabric.maxMessage)
	}
	for range receives {
		if err := n.fabric.addReceive(maxFrame); err != nil {
			return err
		}
	}
	n.route, n.firstOnRoute = o.String(), index < len(interfaces)
	return nil
}

// Describe says how this PE's traffic goes, unless an earlier PE of its host uses the same interface.
func (n *Network) Describe() string {
	if !n.firstOnRoute {
		return ""
	}
	how := "encrypted"
	switch {
	case n.Pins() && n.pinBudget < chunkSize:
		how = "not encrypted, and in packets, since `ulimit -l` leaves no room for RDMA"
	case n.Pins():
		how = fmt.Sprintf("not encrypted, with RDMA to at most %d MiB of pinned memory", n.pinBudget>>20)
	case n.config.Plain:
		how = "not encrypted"
	}
	return fmt.Sprintf("%s uses %s, %s", n.name(n.config.Rank), n.route, how)
}

// failureMark leads the reason that a PE sends in place of its address.
const (
	failureMark = "\x00failed\x00"
	maxReason   = 400
)

// exchangeAddresses also checks that all PEs listen, and speak one protocol, a digest of which leads each address.
func (n *Network) exchangeAddresses(failure error) (err error) {
	var protocol, own []byte
	if failure != nil {
		own = fmt.Appendf(nil, "%s%.*s", failureMark, maxReason, failure)
	} else {
		digest := sha256.Sum256([]byte(n.fabric.protocol))
		protocol, own = digest[:4], slices.Concat(digest[:4], n.fabric.name)
	}
	if n.addresses, err = n.config.Allgather(own); err != nil {
		return err
	}
	for pe, address := range n.addresses {
		if reason, failed := bytes.CutPrefix(address, []byte(failureMark)); failed {
			return startFailure(fmt.Sprintf("%s could not open its card: %s", n.name(pe), reason))
		}
	}
	for pe, address := range n.addresses {
		var same bool
		if n.addresses[pe], same = bytes.CutPrefix(address, protocol); !same {
			return fmt.Errorf("%s does not use libfabric's provider %s as PE %d does, or has another kind of address: "+
				"give all hosts the same libfabric, FI_PROVIDER and FI_OFI_RXM_ variables", n.name(pe), n.fabric.provider, n.config.Rank)
		}
	}
	return nil
}
