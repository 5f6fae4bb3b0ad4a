//go:build libfabric && cgo

package ofi

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/mem"
)

// cardsOf makes offers of words such as mlx0=10.0.0.1/24.
func cardsOf(host string) (cards []offer) {
	for word := range strings.FieldsSeq(host) {
		device, text, _ := strings.Cut(word, "=")
		subnet := netip.MustParsePrefix(text)
		cards = append(cards, offer{provider: verbsProvider, device: device, network: subnet.Masked().String(), address: subnet.Addr()})
	}
	return cards
}

func TestPEsAreSpreadOverCardsThatReachEachOther(t *testing.T) {
	for want, hosts := range map[string][]string{
		"a b, a":   {"a=10.0.0.1/24 b=10.0.0.2/24", "a=10.0.0.3/24"},
		"b, a":     {"a=10.9.0.1/24 b=10.0.0.2/24", "a=10.0.0.3/24"},
		"a, b":     {"a=10.0.0.1/24 b=10.1.0.1/24", "a=10.1.0.2/24 b=10.0.0.2/24"}, // two rails
		"a b, a b": {"a=10.0.0.1/24 a=10.0.0.9/24 b=10.0.0.2/24", "a=10.0.0.3/24 b=10.0.0.4/24"},
		"a, a":     {"a=10.0.1.1/31", "a=10.0.2.1/31"}, // routers
	} {
		var lists [][]iface
		for _, host := range hosts {
			lists = append(lists, interfaces(cardsOf(host), netip.Addr{}))
		}
		var got []string
		for _, host := range hosts {
			var devices []string
			for _, card := range spread(cardsOf(host), netip.Addr{}, lists) {
				devices = append(devices, card.device)
			}
			got = append(got, strings.Join(devices, " "))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%q take %q, and not %s", hosts, got, want)
		}
	}
}

func TestOtherProvidersAvoidBridgesAsTCPDoes(t *testing.T) {
	for _, other := range []string{"172.17.0.1/16", "172.17.0.2/16"} {
		own, known := cardsOf("docker0=172.17.0.1/16 eth0=10.0.0.1/24"), netip.MustParseAddr("10.0.0.1")
		own[0].provider, own[1].provider = "sockets", "sockets"
		hosts := [][]iface{interfaces(own, known), interfaces(cardsOf("docker0="+other+" eth0=10.0.0.2/24"), netip.Addr{})}
		if got := spread(own, known, hosts); len(got) != 1 || got[0].device != "eth0" {
			t.Errorf("beside a bridge at %s, it takes %v", other, got)
		}
	}
}

func TestOnePEsObstacleHoldsForAll(t *testing.T) {
	for _, each := range []struct {
		change func(job *greetings)
		want   string
	}{
		{func(*greetings) {}, ""},
		{func(job *greetings) { job.ready[0] = readiness{} }, "no such card for PE 0"},
		{func(job *greetings) { mem.SetText(job.ready[1].Provider[:], "efa") }, "no such card for PE 1"},
		{func(job *greetings) { job.ready[1].Lockable = 64 }, "PE 1 may lock only 64 KiB"},
		{func(job *greetings) { job.ready[1].PrefersTCP = true }, "FI_TCP_IFACE names an interface for PE 1"},
		{func(job *greetings) { job.ready[1].MayCache = true }, "PE 1 had loaded libfabric"},
		{func(job *greetings) { job.ready[1].NoAddress = true }, "PE 1 has no IP address"},
		{func(job *greetings) { job.cards[1][0].Network[0]++ }, "share no subnet"},
		{func(job *greetings) { job.cards[1][0].Network[0], job.tcp[1] = 1, nil }, ""}, // the user has named verbs
	} {
		ready := readiness{Lockable: 1 << 16, Needed: 1 << 16}
		mem.SetText(ready.Provider[:], verbsProvider)
		job := greetings{ready: []readiness{ready, ready}, cards: [][]iface{{{}}, {{}}}, tcp: [][]iface{{{}}, {{}}}}
		each.change(&job)
		if why := new(Network).obstacle(job, job.cardProvider()); !strings.Contains(why, each.want) || each.want == "" && why != "" {
			t.Errorf("the obstacle is %q, and not %q", why, each.want)
		}
	}
}

func TestOnlyReliableProvidersAreOptions(t *testing.T) {
	address := netip.MustParseAddr("10.0.0.1")
	own, err := optionsOf([]offer{
		{provider: "efa", network: "efa-direct"}, {provider: "verbs;ofi_rxd"},
		{provider: verbsProvider, device: "bare", speed: 400}, {provider: verbsProvider, device: "slow", speed: 25, address: address},
		{provider: verbsProvider, device: "fast", speed: 200, address: address.Next()}, {provider: "tcp", address: address},
	}, address)
	if err != nil || len(own.cards) != 2 || own.cards[0].device != "fast" || len(own.tcp) != 1 {
		t.Errorf("the options are %v (%v)", own, err)
	}
}

func TestACardWithoutAnAddressIsNamed(t *testing.T) {
	if _, err := optionsOf([]offer{{provider: "verbs;ofi_rxd"}}, netip.Addr{}); err == nil || !strings.Contains(err.Error(), "FI_VERBS_IFACE") {
		t.Errorf("the error is %v", err)
	}
}

func TestTheNeedForLockedMemoryFollowsRxmsSettings(t *testing.T) {
	for setting, want := range map[string]int{"BUFFER_SIZE=": 70, "BUFFER_SIZE=131072": 462, "USE_SRX=1": 134, "MSG_RX_SIZE=1024": 98} {
		t.Run(setting, func(t *testing.T) {
			name, value, _ := strings.Cut(setting, "=")
			t.Setenv("FI_OFI_RXM_"+name, value)
			if got := pinnedForFrames(2) >> 20; got != want {
				t.Errorf("it is %d MiB, and not %d", got, want)
			}
		})
	}
}

func TestTheLongestGreetingFitsAnAllgather(t *testing.T) {
	n := &Network{config: Config{Nodes: []int32{0}, Allgather: func(own []byte) ([][]byte, error) {
		if len(own) > 504 {
			t.Errorf("it has %d bytes", len(own))
		}
		return [][]byte{own}, nil
	}}}
	job, err := n.exchangeGreetings(greeting{}, options{cards: make([]offer, maxCards), tcp: make([]offer, maxInterfaces-maxCards)})
	if err != nil || len(job.cards[0]) != maxCards || len(job.tcp[0]) != maxInterfaces-maxCards {
		t.Errorf("it carries %v (%v)", job, err)
	}
}
