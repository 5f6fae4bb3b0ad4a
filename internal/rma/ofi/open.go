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
	"strconv"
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

	offers, free, err := listOffers(config.Library)
	if err != nil {
		return nil, blameDescriptors(err)
	}
	defer free()
	if offers, err = candidates(offers, config.Address); err != nil {
		return nil, err
	}
	own := interfaces(offers, config.Address)
	job, err := n.exchangeGreetings(own)
	if err != nil {
		return nil, err
	}
	if n.keys, err = newKeys(config.Secret, job.salt, config.Plain); err != nil {
		return nil, err
	}
	chosen := offers[chooseInterface(own, job.hosts)]
	if chosen.provider == "tcp;ofi_rxm" && !job.mixedLibraries {
		// rxm sends a message of over 16 KiB only after a round trip, which costs a stream of frames a
		// third of its speed. It refuses a peer with another limit, and not every version heeds this variable.
		defer setDefault("FI_OFI_RXM_EAGER_LIMIT", strconv.Itoa(maxFrame))()
	}
	if err := n.listen(chosen); err != nil {
		return nil, blameDescriptors(err)
	}
	if err := n.exchangeAddresses(); err != nil {
		return nil, err
	}
	n.startWatch()
	return n, nil
}

// setDefault sets a variable that the user has not, until undo is called.
func setDefault(name, value string) (undo func()) {
	if _, set := os.LookupEnv(name); set {
		return func() {}
	}
	_ = os.Setenv(name, value) // the name is valid
	return func() { _ = os.Unsetenv(name) }
}

// A greeting is what each PE tells all others first. A node's first PE adds its interfaces.
type greeting struct {
	Version uint32
	Library uint32 // libfabric's version
	Plain   bool
	Salt    [16]byte
}

// version changes with the format of greetings or frames.
const version = 0x70676103

// greetings is what all of them come to.
type greetings struct {
	hosts          [][]iface
	salt           []byte // every PE has contributed to it
	mixedLibraries bool
}

func (n *Network) exchangeGreetings(own []iface) (job greetings, err error) {
	rank, nodes := n.config.Rank, n.config.Nodes
	g := greeting{Version: version, Library: libraryVersion(), Plain: n.config.Plain}
	rand.Read(g.Salt[:])
	message, _ := binary.Append(nil, binary.LittleEndian, g) // it fails only for types without a size
	if slices.Index(nodes, nodes[rank]) == rank {
		message, _ = binary.Append(message, binary.LittleEndian, own)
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
		job.mixedLibraries = job.mixedLibraries || g.Library != libraryVersion()
		if rest := message[length:]; len(rest) > 0 {
			list := make([]iface, len(rest)/binary.Size(iface{}))
			_, _ = binary.Decode(rest, binary.LittleEndian, list) // rest is long enough
			job.hosts = append(job.hosts, list)
		}
	}
	job.salt = digest.Sum(nil)
	return job, nil
}

func (n *Network) listen(o offer) (err error) {
	if n.fabric, err = openFabric(o); err != nil {
		return err
	}
	if n.fabric.maxMessage < maxFrame {
		return fmt.Errorf("libfabric's provider %s carries only %d bytes in a message: set FI_PROVIDER to another", o.provider, n.fabric.maxMessage)
	}
	for range receives {
		if err := n.fabric.addReceive(maxFrame); err != nil {
			return err
		}
	}
	if err := n.openWaker(); err != nil {
		return fmt.Errorf("cannot listen to the network: %w", err)
	}
	return nil
}

// exchangeAddresses also checks that all PEs speak one protocol, a digest of which leads each address.
func (n *Network) exchangeAddresses() (err error) {
	digest := sha256.Sum256([]byte(n.fabric.protocol))
	protocol := digest[:4]
	if n.addresses, err = n.config.Allgather(slices.Concat(protocol, n.fabric.name)); err != nil {
		return err
	}
	for pe, address := range n.addresses {
		var same bool
		if n.addresses[pe], same = bytes.CutPrefix(address, protocol); !same {
			return fmt.Errorf("%s does not use libfabric's provider %s as PE %d does, or has another kind of address: "+
				"give all hosts the same libfabric and FI_PROVIDER", n.name(pe), n.fabric.provider, n.config.Rank)
		}
	}
	return nil
}
