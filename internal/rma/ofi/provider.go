//go:build libfabric && cgo

package ofi

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/goshmem/goshmem/internal/mem"
)

// This file has the PEs agree on a provider. They take their cards' if every PE can, and otherwise TCP.
// All decide from the same greetings. FI_PROVIDER shortens the list of offers, and so may leave no choice.

// options is a PE's offers, one for each address: those of its best provider unless that is TCP, and TCP's.
type options struct {
	cards, tcp []offer
	hasCard    bool // verbs has offered something, if only datagrams, which need no IP address
}

func (o offer) isTCP() bool {
	return strings.HasPrefix(o.provider, "tcp") || strings.HasPrefix(o.provider, "net")
}

const lacksAddress = "has no IP address, or none that FI_VERBS_IFACE allows: give it one, or check that variable"

func optionsOf(offers []offer, known netip.Addr) (o options, err error) {
	o.hasCard = slices.ContainsFunc(offers, func(o offer) bool { return strings.HasPrefix(o.provider, "verbs") })
	// Reliability in software stalls, and efa-direct lacks what frames need.
	offers = slices.DeleteFunc(offers, func(o offer) bool {
		return strings.HasPrefix(o.provider, "udp") || strings.HasSuffix(o.provider, "ofi_rxd") || o.network == "efa-direct"
	})
	switch {
	case len(offers) > 0:
	case o.hasCard:
		return o, errors.New("cannot use verbs, and FI_PROVIDER allows no TCP: the card " + lacksAddress)
	default:
		return o, errors.New("libfabric has no provider but udp or another of datagrams, which stalls: unset FI_PROVIDER, or set it to tcp")
	}
	// libfabric 1.17's net provider spins when idle, so it is the last resort.
	best := func(offers []offer) []offer {
		provider := offers[max(slices.IndexFunc(offers, func(o offer) bool { return !strings.HasPrefix(o.provider, "net") }), 0)].provider
		return slices.DeleteFunc(slices.Clone(offers), func(o offer) bool { return o.provider != provider })
	}
	if cards := best(offers); !cards[0].isTCP() {
		if cards[0].provider == verbsProvider {
			rankCards(cards)
		}
		o.cards = candidates(cards, known, maxCards)
	}
	if tcp := slices.DeleteFunc(offers, func(o offer) bool { return !o.isTCP() }); len(tcp) > 0 {
		o.tcp = candidates(best(tcp), known, maxInterfaces-len(o.cards))
	}
	return o, nil
}

// readiness is what a PE tells the others of its cards.
type readiness struct {
	Provider         [20]byte // none if it has none
	NoAddress        bool
	MayCache         bool
	PrefersTCP       bool
	Lockable, Needed uint32 // KiB
}

func (n *Network) readiness(own options, mayCache bool) (r readiness) {
	var best offer
	if len(own.cards) > 0 {
		best = own.cards[0]
	} else if own.hasCard {
		best.provider = verbsProvider
	}
	mem.SetText(r.Provider[:], best.provider)
	if best.provider == verbsProvider {
		allowed, needed := n.lockable()
		r.NoAddress, r.MayCache = !best.address.IsGlobalUnicast(), mayCache
		r.PrefersTCP = os.Getenv("FI_TCP_IFACE") != "" && os.Getenv("FI_VERBS_IFACE") == ""
		r.Lockable, r.Needed = uint32(min(allowed, needed)>>10), uint32(needed>>10)
	}
	return r
}

// obstacle returns why the job cannot use the provider that some PE has a card for, or "". Where cards
// may well work but nothing shows that they do, they are taken only if there is no other way.
func (n *Network) obstacle(job greetings, provider string) string {
	for pe, r := range job.ready {
		switch {
		case mem.Text(r.Provider[:]) != provider:
			return fmt.Sprintf("libfabric finds no such card for %s: compare fi_info on the hosts, and the permissions in /dev/infiniband", n.name(pe))
		case r.PrefersTCP && job.allHaveTCP():
			return fmt.Sprintf("FI_TCP_IFACE names an interface for %s: unset it, or set FI_VERBS_IFACE too", n.name(pe))
		case r.Lockable < r.Needed:
			return fmt.Sprintf("%s may lock only %d KiB of memory, and needs %d: raise `ulimit -l` on every host, best to unlimited",
				n.name(pe), r.Lockable, r.Needed)
		case r.MayCache:
			return fmt.Sprintf("%s had loaded libfabric already, whose cache of registrations would corrupt data: set %s=0", n.name(pe), cacheVariable)
		case r.NoAddress && (job.allHaveTCP() || slices.ContainsFunc(job.cards, isEmpty)):
			return fmt.Sprintf("the card of %s %s", n.name(pe), lacksAddress)
		}
	}
	if provider == verbsProvider && len(sharedNetworks(job.cards)) == 0 && job.allHaveTCP() {
		return "the hosts' cards share no subnet: if routers join them, set FI_PROVIDER=verbs"
	}
	return ""
}

func (g greetings) allHaveTCP() bool { return !slices.ContainsFunc(g.tcp, isEmpty) }

func isEmpty(list []iface) bool { return len(list) == 0 }

// cardProvider returns that of the first PE with a card, or "".
func (g greetings) cardProvider() string {
	for _, r := range g.ready {
		if provider := mem.Text(r.Provider[:]); provider != "" {
			return provider
		}
	}
	return ""
}

// connect listens on the provider that all PEs can use, and exchanges their addresses.
func (n *Network) connect(own options, job greetings) error {
	if provider := job.cardProvider(); provider != "" {
		why := n.obstacle(job, provider)
		if why == "" {
			err := n.connectCards(own.cards, job)
			var failed startFailure
			if !errors.As(err, &failed) {
				return err
			}
			why = failed.Error()
		}
		name, _, _ := strings.Cut(provider, ";")
		if !job.allHaveTCP() {
			return fmt.Errorf("cannot use %s, and FI_PROVIDER allows no TCP: %s", name, why)
		}
		if n.config.Rank == 0 && n.config.Warn != nil {
			n.config.Warn(fmt.Sprintf("using TCP and not %s, since %s", name, why))
		}
	}
	return n.connectTCP(own.tcp, job)
}

// A startFailure is some PE's failure to listen on its card. All PEs learn of it, and have closed theirs.
type startFailure string

func (f startFailure) Error() string { return string(f) }

func (n *Network) connectCards(own []offer, job greetings) error {
	if len(own) == 0 {
		return n.exchangeAddresses(errors.New("it has no IP address"))
	}
	err := n.exchangeAddresses(n.listen(spread(own, n.config.Address, job.cards)))
	if err != nil && n.fabric != nil {
		n.fabric.close()
		n.fabric = nil
	}
	return err
}

func (n *Network) connectTCP(own []offer, job greetings) error {
	if len(own) == 0 {
		return errors.New("libfabric offers this PE no TCP: give all PEs the same libfabric and FI_PROVIDER")
	}
	chosen := own[chooseInterface(interfaces(own, n.config.Address), job.tcp)]
	if chosen.provider == "tcp;ofi_rxm" && !job.mixedLibraries {
		// rxm sends a message of over 16 KiB only after a round trip, which costs a stream of frames a
		// third of its speed. It refuses a peer with another limit, and not every version heeds this variable.
		defer setDefault("FI_OFI_RXM_EAGER_LIMIT", fmt.Sprint(maxFrame))()
	}
	if err := n.listen([]offer{chosen}); err != nil {
		return err
	}
	return n.exchangeAddresses(nil)
}
