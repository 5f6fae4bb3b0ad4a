//go:build libfabric && cgo

package ofi

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"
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
	hosts, salt, err := n.exchangeGreetings(own)
	if err != nil {
		return nil, err
	}
	if n.keys, err = newKeys(config.Secret, salt, config.Plain); err != nil {
		return nil, err
	}
	if err := n.listen(offers[chooseInterface(own, hosts)]); err != nil {
		return nil, blameDescriptors(err)
	}
	if err := n.exchangeAddresses(); err != nil {
		return nil, err
	}
	n.startWatch()
	return n, nil
}

// A greeting is what each PE tells all others first. A node's first PE adds its interfaces.
type greeting struct {
	Version uint32
	Plain   bool
	Salt    [16]byte
}

// version changes with the format of greetings or frames.
const version = 0x70676102

// exchangeGreetings returns every host's interfaces, and a salt to which every PE has contributed.
func (n *Network) exchangeGreetings(own []iface) (hosts [][]iface, salt []byte, err error) {
	rank, nodes := n.config.Rank, n.config.Nodes
	g := greeting{Version: version, Plain: n.config.Plain}
	rand.Read(g.Salt[:])
	message, _ := binary.Append(nil, binary.LittleEndian, g) // it fails only for types without a size
	if slices.Index(nodes, nodes[rank]) == rank {
		message, _ = binary.Append(message, binary.LittleEndian, own)
	}
	all, err := n.config.Allgather(message)
	if err != nil {
		return nil, nil, err
	}
	digest := sha256.New()
	for pe, message := range all {
		length, err := binary.Decode(message, binary.LittleEndian, &g)
		switch {
		case err != nil || g.Version != version:
			return nil, nil, fmt.Errorf("%s and %s have different versions of goshmem: give all hosts the same build", n.name(rank), n.name(pe))
		case g.Plain != n.config.Plain:
			return nil, nil, fmt.Errorf("%s and %s disagree on whether to encrypt: give all hosts the same PGAS_ENCRYPT", n.name(rank), n.name(pe))
		}
		digest.Write(g.Salt[:])
		if rest := message[length:]; len(rest) > 0 {
			list := make([]iface, len(rest)/binary.Size(iface{}))
			_, _ = binary.Decode(rest, binary.LittleEndian, list) // rest is long enough
			hosts = append(hosts, list)
		}
	}
	return hosts, digest.Sum(nil), nil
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

// spareDescriptors is more than libfabric needs to start.
const spareDescriptors = 32

// shortOfDescriptors reports whether this process is at or near its limit of open files, which
// libfabric reports as anything or nothing. The lowest free descriptor is always taken first, so one
// near the limit tells, and looking at it disturbs no other thread.
func shortOfDescriptors() bool {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil || limit.Cur > 1<<30 {
		return false
	}
	_, err := unix.FcntlInt(uintptr(max(limit.Cur, spareDescriptors)-spareDescriptors), unix.F_GETFD, 0)
	return err == nil
}

const moreDescriptors = "raise the limit on open files (ulimit -n), to one for each PE of the job and 50 more than the program needs"

func blameDescriptors(err error) error {
	if shortOfDescriptors() {
		return fmt.Errorf("libfabric cannot start, since this PE has run out of file descriptors: %s", moreDescriptors)
	}
	return err
}
