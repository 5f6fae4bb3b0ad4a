//go:build libfabric && cgo

package ofi

import (
	"cmp"
	"crypto/sha256"
	"net/netip"
	"slices"
)

// This file chooses among a provider's offers. The first may be a bridge such as docker0, which
// leads to no other host, so the hosts compare their interfaces. FI_TCP_IFACE and the
// like shorten the list of offers, and so still win.

// These keep a host's two lists within what Allgather carries.
const (
	maxInterfaces = 29 // in both
	maxCards      = 9
)

// candidates returns at most so many of one provider's offers, one for each address.
func candidates(offers []offer, known netip.Addr, limit int) (usable []offer) {
	for _, o := range offers {
		seen := slices.ContainsFunc(usable, func(u offer) bool { return u.address == o.address })
		switch {
		case seen || !o.address.IsGlobalUnicast():
		case len(usable) < limit:
			usable = append(usable, o)
		case o.address == known:
			usable[limit-1] = o
		}
	}
	if len(usable) == 0 || !offers[0].address.IsValid() {
		return offers[:1]
	}
	return usable
}

// An iface is what other hosts learn of an offer. Its names are digests, to keep it short.
type iface struct {
	Network [6]byte
	Address [8]byte
	Known   bool // other hosts are known to reach this address
}

func interfaces(offers []offer, known netip.Addr) (list []iface) {
	for _, o := range offers {
		network, address := sha256.Sum256([]byte(o.network)), sha256.Sum256(o.address.AsSlice())
		list = append(list, iface{[6]byte(network[:]), [8]byte(address[:]), known.IsValid() && o.address == known})
	}
	return list
}

// chooseInterface returns an index in own. In falling order, it prefers an address that no two hosts
// share, a network that all are on, one that is known to work, one that many are on, and
// libfabric's favourite. All but the first are the same on every host, so they agree where they can.
func chooseInterface(own []iface, hosts [][]iface) int {
	holders := map[[8]byte]int{}
	for _, list := range hosts {
		for _, i := range list {
			holders[i.Address]++
		}
	}
	type tally struct{ hosts, known, order, lastHost int }
	networks := map[[6]byte]tally{}
	for host, list := range hosts {
		for _, i := range list {
			t, seen := networks[i.Network]
			if !seen {
				t = tally{order: len(networks), lastHost: -1}
			}
			if holders[i.Address] == 1 && t.lastHost != host {
				t.hosts, t.lastHost = t.hosts+1, host
			}
			t.known += count(i.Known)
			networks[i.Network] = t
		}
	}
	return slices.Index(own, slices.MaxFunc(own, func(a, b iface) int {
		x, y := networks[a.Network], networks[b.Network]
		return cmp.Or(
			count(holders[a.Address] <= 1)-count(holders[b.Address] <= 1),
			count(x.hosts == len(hosts))-count(y.hosts == len(hosts)),
			x.known-y.known,
			x.hosts-y.hosts,
			y.order-x.order,
			count(a.Known)-count(b.Known))
	}))
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
