package bootstrap

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/rma"
)

// This file finds out through PMI where the PEs are. Each publishes its host. PE 0 reads
// them all, and publishes each host's first PE and an invitation. So a job of n PEs makes
// about 4n requests, and two barriers.

// invitation is what PE 0 tells all PEs.
type invitation struct {
	key     string // random; it names the sockets, and yields the job's secret
	hosts   int
	contact string // where PE 0 listens for the other hosts, if there are any
}

// census is where the PEs are. Only PE 0 and the leaders learn it.
type census struct {
	HostOf  []int32
	Names   []string // by host
	Leaders []int    // likewise: the first PE
}

// exchangeByPMI connects the PEs that a PMI launcher has started, on any number of hosts.
//
// It finalizes PMI as soon as the PEs watch each other. Were the
// connection open when a PE ended early, MPICH would kill the rest before they
// could report it or send an abort, and might then exit with 0.
func (l *Link) exchangeByPMI(s identity, fd int) error {
	cancelWarning := l.warnOnStall(func() string { return "the launcher's other processes to call Init" })
	defer cancelWarning()
	conn, machine := os.NewFile(uintptr(fd), "PMI"), machineName()
	client, err := openPMI(conn)
	if err != nil {
		return err
	}
	if err := errors.Join(client.Put(hostKey(s.rank), machine), client.Barrier()); err != nil {
		return err
	}
	cancelWarning()

	l.Rank = s.rank
	var lead *leader
	if s.rank == 0 {
		lead, err = l.invite(client, s.size)
		if err != nil {
			abortStart(conn, err)
		}
	}
	if err := client.Barrier(); err != nil {
		return err
	}
	invited, first, err := readInvitation(client, machine)
	switch {
	case err != nil:
	case invited.hosts == 1:
		err = l.exchange(s, invited.key)
	case first != s.rank:
		err = l.attach(invited.key, first)
	default:
		if err := l.lead(lead, invited, conn); err != nil {
			abortStart(conn, err)
		}
		return nil
	}
	if err != nil {
		return err
	}
	return client.Finalize()
}

// abortStart ends a job whose other PEs wait in the launcher, or for a host that will not come.
func abortStart(pmi *os.File, cause error) {
	diag.Say(cause.Error())
	time.Sleep(outputGrace)
	_, _ = pmi.WriteString(abortRequest) // if the launcher has gone, so has the job
	time.Sleep(launcherGrace)
	os.Exit(1)
}

// outputGrace lets the launcher pass on a report before it kills the job.
const outputGrace = 100 * time.Millisecond

// machineName returns the host's name, and on Linux a word that tells it from a namesake.
func machineName() string {
	name, _ := os.Hostname() // on error, a PE on another host fails later, when it connects
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return name + " " + string(boot)
}

const invitationKey = "goshmem"

func hostKey(pe int) string { return fmt.Sprint("goshmem-pe-", pe) }

func leaderKey(machine string) string {
	digest := sha256.Sum256([]byte(machine)) // a key is short, and has no spaces
	return fmt.Sprintf("goshmem-host-%x", digest[:16])
}

// invite is PE 0's work between the barriers. It returns nil if the job has one host.
func (l *Link) invite(client *pmiClient, pes int) (lead *leader, err error) {
	c, err := takeCensus(client, pes)
	if err != nil {
		return nil, err
	}
	invited := invitation{key: rand.Text(), hosts: len(c.Names)}
	if invited.hosts > 1 {
		if !rma.HasFabric {
			return nil, fmt.Errorf("the job spans machines (PE 0 is on %s and PE %d on %s), but %w", c.Names[0], c.Leaders[1], c.Names[1], rma.ErrNoFabric)
		}
		lead, invited.contact, err = listenForLeaders(c)
		if err != nil {
			return nil, err
		}
	}
	return lead, client.Put(invitationKey, fmt.Sprint(invited.key, " ", invited.hosts, " ", invited.contact))
}

// takeCensus numbers the hosts in the order of their first PEs, and publishes those.
func takeCensus(client *pmiClient, pes int) (c census, err error) {
	numbers := map[string]int32{}
	for pe := range pes {
		machine, err := client.Get(hostKey(pe))
		if err != nil {
			return c, err
		}
		if _, known := numbers[machine]; !known {
			name, _, _ := strings.Cut(machine, " ")
			numbers[machine], c.Names, c.Leaders = int32(len(c.Names)), append(c.Names, name), append(c.Leaders, pe)
			if err := client.Put(leaderKey(machine), strconv.Itoa(pe)); err != nil {
				return c, err
			}
		}
		c.HostOf = append(c.HostOf, numbers[machine])
	}
	return c, nil
}

// readInvitation also returns the first PE on the caller's machine.
func readInvitation(client *pmiClient, machine string) (invited invitation, first int, err error) {
	text, err := client.Get(invitationKey)
	if err != nil {
		return invited, 0, err
	}
	var hosts string
	invited.key, text, _ = strings.Cut(text, " ")
	hosts, invited.contact, _ = strings.Cut(text, " ")
	invited.hosts, err = strconv.Atoi(hosts)
	if err != nil || invited.hosts == 1 {
		return invited, 0, err
	}
	text, err = client.Get(leaderKey(machine))
	if err == nil {
		first, err = strconv.Atoi(text)
	}
	return invited, first, err
}
