//go:build libfabric && cgo

package ofi

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

func TestHostsChooseInterfacesThatReachEachOther(t *testing.T) {
	var many string
	for i := range 2 * maxInterfaces {
		many += fmt.Sprintf("172.16.%d.1/24 ", i)
	}
	// Each host's addresses are in libfabric's order. A star marks the control plane's, and the right choice is in brackets.
	for name, hosts := range map[string][]string{
		"a bridge on all":          {"172.17.0.1/16 [10.0.0.1/24]", "172.17.0.1/16 [10.0.0.2/24]"},
		"a bridge on one":          {"172.17.0.1/16 [10.0.0.1/24]", "[10.0.0.2/24]"},
		"a bridge, and routers":    {"172.17.0.1/16 [10.0.1.1/24]", "172.17.0.1/16 [10.0.2.1/24]"},
		"bridges that differ":      {"172.17.0.1/16 [10.0.0.1/24]", "172.17.0.2/16 [*10.0.0.2/24]"},
		"routers, and the login":   {"172.17.0.1/16 [*10.0.1.1/24]", "172.18.0.1/16 [*10.0.2.1/24]"},
		"a network that all have":  {"*192.0.2.1/24 [10.0.0.1/24]", "[*10.0.0.2/24]"},
		"two networks, two orders": {"[10.1.0.1/24] 10.0.0.1/24", "10.0.0.2/24 [10.1.0.2/24]"},
		"a floating address":       {"10.0.0.9/24 [10.0.0.1/24]", "10.0.0.9/24 [10.0.0.2/24]"},
		"link-local addresses":     {"fe80::1/64 [10.0.1.1/24]", "fe80::2/64 [10.0.2.1/24]"},
		"one machine twice":        {"[10.0.0.1/24] 172.17.0.1/16", "[10.0.0.1/24] 172.17.0.1/16"},
		"only loopback":            {"[127.0.0.1/8]", "[127.0.0.1/8]"},
		"very many interfaces":     {many + "[*10.0.0.1/24]", many + "[*10.0.0.2/24]"},
	} {
		var usable [][]offer
		var lists [][]iface
		for _, host := range hosts {
			var known netip.Addr
			offers := []offer{{provider: "udp;ofi_rxd"}, {provider: "net"}}
			for word := range strings.FieldsSeq(host) {
				prefix := netip.MustParsePrefix(strings.Trim(word, "[*]"))
				offers = append(offers, offer{provider: "tcp", network: prefix.Masked().String(), address: prefix.Addr()})
				if strings.Contains(word, "*") {
					known = prefix.Addr()
				}
			}
			o, err := optionsOf(offers, known)
			if err != nil {
				t.Fatal(err)
			}
			usable, lists = append(usable, o.tcp), append(lists, interfaces(o.tcp, known))
		}
		for i, host := range hosts {
			chosen := usable[i][chooseInterface(lists[i], lists)].address
			if !strings.Contains(strings.ReplaceAll(host, "*", ""), fmt.Sprintf("[%v/", chosen)) {
				t.Errorf("%s: host %d chose %v", name, i, chosen)
			}
		}
	}
}
