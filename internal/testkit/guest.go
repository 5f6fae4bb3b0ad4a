package testkit

import (
	"os"
	"strconv"
	"time"
)

// guestHosts is the path of scripts/guest-hosts, when scripts/test-verbs runs the tests.
var guestHosts = os.Getenv("TEST_HOSTS")

// InGuest reports whether the tests run in an emulated machine, where hosts have RDMA cards.
func InGuest() bool { return guestHosts != "" }

// Slowed lengthens a bound on a wait, if the machine is emulated.
func Slowed(d time.Duration) time.Duration {
	if InGuest() {
		return 8 * d
	}
	return d
}

// AddCard gives a host in the guest another card. All have one on network 0.
func (h *Hosts) AddCard(host string, network int) { h.run("card", h.dir, host, strconv.Itoa(network)) }
