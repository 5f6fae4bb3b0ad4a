//go:build libfabric && cgo

package ofi

import (
	"cmp"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"

	"github.com/goshmem/goshmem/internal/host"
)

// This file has what InfiniBand and RoCE cards need.

const verbsProvider = "verbs;ofi_rxm"

const cacheVariable = "FI_MR_CACHE_MAX_COUNT"

// On TCP, rxm posts 4096 buffers of its own for all connections, and clearing their 68 MB can take longer than
// the rest of Open. A connection holds one while a message arrives, so a job needs no more than it has PEs.
// A poll posts the full ones again, or replaces those that rxm keeps, and until then messages wait in their sockets.
// This many is rxm's default for each connection on a card, where it therefore changes nothing.
const fewRxmReceives = 128

// configureLibrary sets what libfabric and libibverbs read as they start, until undo is called.
// It must come before the provider is known.
func configureLibrary(pes int) (undo func()) {
	undos := []func(){
		// rxm sizes a completion queue by this, and a card may refuse the default.
		setDefault("FI_UNIVERSE_SIZE", strconv.Itoa(max(pes, 16))),
		// Before Linux 5.12, a fork would otherwise leave the card's buffers to the child.
		setDefault("RDMAV_FORK_SAFE", "1"),
		// A frame that is injected has no completion. The default leaves out even a message of one word.
		setDefault("FI_TCP_MAX_INJECT", "1024"),

		// Data depends on these, so they are not the user's to choose. The cache of registrations keeps pages
		// after they are deregistered, does not see a hole being punched, and opens every buffer to peers.
		set(cacheVariable, "0"),
		set("FI_VERBS_USE_ODP", "0"),       // on-demand paging has corrupted data on Soft-RoCE
		set("FI_OFI_RXM_NUM_MSG_EPS", "1"), // frames must share a connection with the RDMA that they follow
	}
	if pes <= fewRxmReceives {
		undos = append(undos, setDefault("FI_OFI_RXM_MSG_RX_SIZE", strconv.Itoa(fewRxmReceives)))
	}
	return func() {
		for _, undo := range undos {
			undo()
		}
	}
}

// mayCache reports whether libfabric may have started already, with its cache, as under an MPI library.
func mayCache(library string) bool { return os.Getenv(cacheVariable) != "0" && isLoaded(library) }

// pinnedForFrames returns the most that a PE pins for frames. If rxm cannot register a buffer, it tries for ever.
func pinnedForFrames(peers int) int {
	atLeast := func(usual int, variable string) int {
		value, _ := strconv.ParseInt(os.Getenv(variable), 0, 32) // or else it is 0
		return max(usual, int(value))
	}
	// rxm has a pool to send from and one to receive into, which grow by 1024 buffers. Each connection takes some.
	buffers := 3328 + peers*atLeast(fewRxmReceives, "FI_OFI_RXM_MSG_RX_SIZE")
	if shared := os.Getenv("FI_OFI_RXM_USE_SRX"); shared != "" && shared != "0" {
		buffers += 4096
	}
	own := (12 + peers) << 20
	return buffers*atLeast(16<<10, "FI_OFI_RXM_BUFFER_SIZE") + own
}

// lockable returns how much memory this PE may pin, and how much of that its frames may need.
func (n *Network) lockable() (allowed, needed int) {
	_, here := n.placeOnNode()
	return host.Lockable(), pinnedForFrames(len(n.config.Nodes) - here)
}

// budgetForPins leaves room for frames, and half of the host's memory for the system to manage.
func (n *Network) budgetForPins() int {
	allowed, needed := n.lockable()
	_, here := n.placeOnNode()
	return min(allowed-needed, host.TotalMemory()/2/here)
}

// rankCards puts the offers that have an IP address first, and among those the fastest. It names each
// one's network by its subnet, since libfabric's name is the same for all.
func rankCards(cards []offer) {
	addresses, _ := net.InterfaceAddrs() // without them, no network is known to be shared
	for i := range cards {
		cards[i].network = cards[i].address.String()
		for _, a := range addresses {
			if subnet, err := netip.ParsePrefix(a.String()); err == nil && subnet.Addr() == cards[i].address {
				cards[i].network = subnet.Masked().String()
			}
		}
	}
	slices.SortStableFunc(cards, func(a, b offer) int {
		return cmp.Or(count(b.address.IsGlobalUnicast())-count(a.address.IsGlobalUnicast()), cmp.Compare(b.speed, a.speed))
	})
}

// sharedNetworks returns those that every host has a card on.
func sharedNetworks(hosts [][]iface) (shared [][6]byte) {
	for _, i := range hosts[0] {
		lacks := func(list []iface) bool {
			return !slices.ContainsFunc(list, func(other iface) bool { return other.Network == i.Network })
		}
		if !slices.ContainsFunc(hosts, lacks) {
			shared = append(shared, i.Network)
		}
	}
	return shared
}

// spread returns the cards that a host's PEs take in turn. Any PE may talk to any other, so all must be on one network.
func spread(own []offer, known netip.Addr, hosts [][]iface) (cards []offer) {
	list := interfaces(own, known)
	chosen := chooseInterface(list, hosts)
	if own[chosen].provider != verbsProvider {
		return own[chosen:][:1] // it may offer any interface, as TCP does
	}
	network := list[chosen].Network
	if shared := sharedNetworks(hosts); len(shared) > 0 {
		network = shared[0] // the fastest, which the control plane's seldom is
	}
	for i, o := range own {
		if list[i].Network == network && !slices.ContainsFunc(cards, func(c offer) bool { return c.device == o.device }) {
			cards = append(cards, o)
		}
	}
	if len(cards) == 0 { // the host's first PE has other settings
		return own[chosen:][:1]
	}
	return cards
}
