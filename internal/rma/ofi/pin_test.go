//go:build libfabric && cgo

package ofi_test

import (
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/testkit"
)

// These tests pin as a card demands. Over TCP they check the protocol, and scripts/test-verbs runs them on a card.

var pinning = setup{Size: 2, Plain: true, ActAsRDMA: true}

func TestReachingTheBudgetOnlySendsMoreInPackets(t *testing.T) {
	asPE(t, func(p *pe) {
		const budget, size = 2 << 20, 3<<20 + 5
		p.network.SetPinBudget(budget)
		p.join()
		if data, got := p.heap[:size], make([]byte, size); p.Rank == 0 {
			p.PutNBI(p.target(1, data), fill(data, 1))
			p.Quiet()
			p.Get(got, p.target(1, data))
			testkit.Equal(t, "the data came back", filledWith(got, 1), true)
			testkit.Equal(t, "bytes by RMA", p.Traffic().Direct, 2*budget)
		}
		p.barrier()
		testkit.Equal(t, "bytes pinned", p.network.Pinned(), []int{budget / 2, budget}[p.Rank])
		p.leave()
		testkit.Equal(t, "bytes pinned after leaving", p.network.Pinned(), 0)
	})
	t.Parallel()
	runJob(t, pinning)
}

// A write through a key that has been closed would break the connection.
func TestAWithdrawalWaitsForTransfersInFlight(t *testing.T) {
	asPE(t, func(p *pe) {
		const size = 2 << 20
		p.join()
		data, src := p.heap[:size], make([]byte, size)
		for round := range byte(6) {
			if p.Rank == 0 {
				p.PutNBI(p.target(1, data), fill(src, round+1))
			}
			p.barrier() // which overtakes most of the write
			if p.Rank == 1 {
				p.Withdraw(wholeHeap)
				testkit.Equal(t, "bytes pinned", p.network.Pinned(), 0)
				testkit.Equal(t, "the write is in place", filledWith(data, round+1), true)
				p.Offer(wholeHeap)
			}
			p.barrier()
			p.Quiet() // before src is filled again
		}
		testkit.Equal(t, "bytes by RMA", p.Traffic().Direct, []int{6 * size, 0}[p.Rank])
		p.leave()
	})
	t.Parallel()
	runJob(t, pinning)
}

// A card takes a write for a process that is stopped.
func TestQuietDoesNotTakeACardsWordForAWrite(t *testing.T) {
	asPE(t, func(p *pe) {
		p.join()
		write := func() {
			p.PutNBI(p.target(1, p.heap[:256<<10]), p.heap[:256<<10])
			p.Quiet()
		}
		if p.Rank == 0 {
			write() // fetches the key
		}
		p.barrier()
		p.SettleAll()
		p.pause()
		write()
		t.Error("Quiet returned")
	})
	t.Parallel()
	s := pinning
	s.Timeout = time.Second
	j := startJob(t, testkit.NewHosts(t, 2), s)
	j.meanwhile(func() { faults["stopped"](j) })
	j.pes[0].failsWith("PE 0 lost its connection to PE 1")
}
