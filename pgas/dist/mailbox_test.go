package dist_test

import (
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/pgas/msg"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

func sum(team *pgas.Team, x int) int { return collective.ReduceValue(team, collective.Sum, x) }

// Each PE replays every sender's random stream, to learn what it must get, in order.
func TestMailboxesAgainstTheSendersStreams(t *testing.T) {
	type letter struct {
		serial int
		body   []byte
	}
	stream := func(from, round, members int, send func(to int, l letter)) {
		random := rand.New(rand.NewPCG(uint64(from), uint64(round)))
		for serial := range random.IntN(10000) {
			size := random.IntN(20)
			if random.IntN(1000) == 0 {
				size = []int{32<<10 - 70 + size, 200000}[random.IntN(2)] // about a batch, or several
			}
			send(random.IntN(members), letter{serial, []byte(strings.Repeat(string(rune('a'+serial%26)), size))})
		}
	}
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		team, err := pe.World().Split(0, -pe.Rank()) // so that ranks are not PE numbers
		testkit.Must(t, err)
		letters, serials := make([][]letter, team.Size()), make([][]int, team.Size())
		encoded := dist.NewMailbox(team, func(from int, l letter) { letters[from] = append(letters[from], l) })
		inPlace := dist.NewMailbox(team, func(from, serial int) { serials[from] = append(serials[from], serial) })
		for round := range 3 {
			stream(team.Rank(), round, team.Size(), func(to int, l letter) {
				encoded.Send(to, l)
				inPlace.Send(to, l.serial)
				clear(l.body)
			})
			dist.Drain(team)
			for from := range team.Size() {
				var wantLetters []letter
				var wantSerials []int
				stream(from, round, team.Size(), func(to int, l letter) {
					if to == team.Rank() {
						wantLetters, wantSerials = append(wantLetters, l), append(wantSerials, l.serial)
					}
				})
				testkit.Equal(t, "letters", letters[from], wantLetters)
				testkit.Equal(t, "serials", serials[from], wantSerials)
			}
			clear(letters)
			clear(serials)
		}
	}, 1, 2, 3, 10) // with 10, Drain's tree has two levels
}

func TestDrainWaitsForChains(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		random, hops := rand.New(rand.NewPCG(2, uint64(pe.Rank()))), 0
		var m *dist.Mailbox[int]
		m = dist.NewMailbox(pe.World(), func(_, left int) {
			hops++
			if left > 1 {
				m.Send(random.IntN(pe.Size()), left-1)
			}
		})
		for round := range testkit.Rounds(100) {
			length := 1 + round%9
			if round == 0 {
				length = testkit.Rounds(2000)
			}
			if round%pe.Size() == pe.Rank() {
				m.Send(random.IntN(pe.Size()), length)
			}
			dist.Drain(pe.World())
			testkit.Equal(t, "hops", sum(pe.World(), hops), length)
			hops = 0
		}
	}, 1, 2, 3, 10)
}

func TestDrainHandlesOnlyItsOwnRound(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		dist.SetLongDrain(0)
		round, got := 0, 0
		m := dist.NewMailbox(pe.World(), func(_ int, item [1000]int) {
			got++
			if item[0] != round {
				t.Fatalf("an item of round %d is handled in round %d", item[0], round)
			}
		})
		for ; round < testkit.Rounds(100); round++ {
			for i := range 5 * pe.Size() {
				m.Send(i%pe.Size(), [1000]int{round})
			}
			dist.Drain(pe.World())
			testkit.Equal(t, "items", got, (round+1)*5*pe.Size())
		}
	}, 2, 10)
}

// A handler on PE 0 panics before the timer has started Drain's sync step, or after.
func TestDrainResumesAfterAHandlersPanic(t *testing.T) {
	pgastest.Run(t, 3, func(t *testing.T, pe *pgas.PE) {
		world, got := pe.World(), 0
		m := dist.NewMailbox(world, func(_, x int) {
			if x == 0 {
				time.Sleep(10 * time.Millisecond) // outlasts a timer of 0
				panic("a bad item")
			}
			got += x
		})
		for round, long := range []time.Duration{time.Hour, 0, 0, time.Hour} {
			dist.SetLongDrain(long)
			m.Send(0, min(pe.Rank(), 1))
			if pe.Rank() == 0 {
				testkit.Panics(t, func() { dist.Drain(world) }, "a bad item")
			}
			dist.Drain(world)
			testkit.Equal(t, "items", sum(world, got), 2*(round+1))
		}
	})
}

func TestDrainCompletesHandlersWrites(t *testing.T) {
	pgastest.Run(t, 4, func(t *testing.T, pe *pgas.PE) {
		total := pgas.New[int](pe)
		_, next := testkit.Neighbours(pe)
		m := dist.NewMailbox(pe.World(), func(_, x int) { atomics.Add(total.On(next), x) })
		for round := range 20 {
			m.Send(next, 1)
			dist.Drain(pe.World())
			testkit.Equal(t, "total", atomics.Load(total), round+1)
			pe.World().Sync()
		}
	})
}

func TestMailboxesAnswerEachOtherUnderBackPressure(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		questions, next, running := testkit.Rounds(100000), make([]int, pe.Size()), false
		answers := dist.NewMailbox(pe.World(), func(from int, answer [8]int) {
			if running || answer[0] != next[from]/2*pe.Size()+from {
				t.Fatalf("answer %d of PE %d is %d; inside another handler: %t", next[from], from, answer[0], running)
			}
			next[from]++
		})
		asks := dist.NewMailbox(pe.World(), func(from, question int) {
			running = true
			answers.Send(from, [8]int{question})
			answers.Send(from, [8]int{question})
			running = false
		})
		for question := range questions {
			asks.Send(question%pe.Size(), question)
		}
		dist.Drain(pe.World())
		total := 0
		for _, n := range next {
			total += n
		}
		testkit.Equal(t, "answers", total, 2*questions)
	}, 1, 2, 5)
}

// PE 0 puts several batches of items off, by sending them to itself, until PE 1 has answered.
func TestItemsSentToSelfDoNotStarveOthers(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		const items = 200
		answered, done, deadline := false, 0, time.Now().Add(20*time.Second)
		answer := dist.NewMailbox(pe.World(), func(int, int) { answered = true })
		ask := dist.NewMailbox(pe.World(), func(from, _ int) { answer.Send(from, 0) })
		var work *dist.Mailbox[[128]int]
		work = dist.NewMailbox(pe.World(), func(_ int, item [128]int) {
			if answered {
				done++
			} else if time.Now().Before(deadline) {
				work.Send(0, item)
			}
		})
		if pe.Rank() == 0 {
			ask.Send(1, 0)
			for range items {
				work.Send(0, [128]int{})
			}
		}
		dist.Drain(pe.World())
		testkit.Equal(t, "items done", sum(pe.World(), done), items)
	}, 2)
}

// Each item of a PE's own chain also sends one to the next PE.
func TestChainsToSelfKeepTheirOrder(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		length := testkit.Rounds(50000)
		_, next := testkit.Neighbours(pe)
		var own, others int
		counting := func(count *int, n int) {
			if n != *count {
				t.Fatalf("item %d came after %d others", n, *count)
			}
			*count++
		}
		copies := dist.NewMailbox(pe.World(), func(_, n int) { counting(&others, n) })
		var chain *dist.Mailbox[int]
		chain = dist.NewMailbox(pe.World(), func(_, n int) {
			counting(&own, n)
			copies.Send(next, n)
			if own < length {
				chain.Send(pe.Rank(), own)
			}
		})
		chain.Send(pe.Rank(), 0)
		dist.Drain(pe.World())
		testkit.Equal(t, "items", []int{own, others}, []int{length, length})
	}, 2)
}

// All PEs flood one, and then send ten times as much.
func TestFloodTakesBoundedMemory(t *testing.T) {
	pgastest.Run(t, 4, func(t *testing.T, pe *pgas.PE) {
		got := 0
		m := dist.NewMailbox(pe.World(), func(_, x int) { got += x })
		inUseAfter := func(items int) int {
			for range items {
				m.Send(0, 1)
			}
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			dist.Drain(pe.World())
			return int(stats.HeapAlloc)
		}
		const items = 1 << 17 // 1 MiB from each PE
		few, many := inUseAfter(items), inUseAfter(10*items)
		testkit.Equal(t, "items", sum(pe.World(), got), 4*11*items)
		if many > few+1<<20 {
			t.Fatalf("%d bytes were in use, and %d with ten times the items", few, many)
		}
	})
}

func TestItemsOfExtremeSizes(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		nothings, last := 0, 0
		empty := dist.NewMailbox(pe.World(), func(int, struct{}) { nothings++ })
		wide := dist.NewMailbox(pe.World(), func(_ int, item [10000]int) { last += item[9999] })
		for i := range 20 {
			empty.Send(i%2, struct{}{})
			wide.Send(i%2, [10000]int{9999: 3})
		}
		dist.Drain(pe.World())
		testkit.Equal(t, "handled", []int{nothings, last}, []int{20, 60})
	})
}

func TestMailboxesLeaveTheTeamsMessagesAlone(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		dist.Drain(pe.World()) // with no mailbox yet
		got, other := 0, 1-pe.Rank()
		receive := msg.Irecv(pe.World(), make([]byte, 1), msg.AnySource, msg.AnyTag)
		m := dist.NewMailbox(pe.World(), func(_, x int) { got = x })
		m.Send(other, 7)
		dist.Drain(pe.World())
		testkit.Equal(t, "item", got, 7)
		if pe.Rank() == 0 {
			m.Send(other, 8)
			m.Free() // what it has sent still goes out
		}
		dist.Drain(pe.World())
		testkit.Equal(t, "item", got, 7+pe.Rank())
		testkit.Equal(t, "the receive is still unmatched", receive.Cancel(), true)
	})
}

func TestFreedTeamsLeaveNothingBehind(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		for range testkit.Rounds(200) {
			team, err := pe.World().Split(0, 0)
			testkit.Must(t, err)
			got := 0
			m := dist.NewMailbox(team, func(_, x int) { got = x })
			m.Send(1-team.Rank(), 7)
			dist.Drain(team)
			testkit.Equal(t, "item", got, 7)
			team.Free()
			testkit.Panics(t, func() { m.Send(0, 1) }, "Send", "team", "Free")
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		if stats.HeapAlloc > 8<<20 {
			t.Fatalf("%d bytes are in use", stats.HeapAlloc)
		}
	})
}

func TestMailboxMisusePanics(t *testing.T) {
	pgastest.Run(t, 2, func(t *testing.T, pe *pgas.PE) {
		world := pe.World()
		other, err := world.Split(0, 0)
		testkit.Must(t, err)
		testkit.Panics(t, func() { dist.NewMailbox[int](world, nil) }, "NewMailbox", "nil handler")
		testkit.Panics(t, func() { dist.NewMailbox(world, func(int, struct{ p *int }) {}) }, "NewMailbox", ".p is a pointer")
		testkit.Panics(t, func() { dist.Drain(nil) }, "Drain", "nil")

		handled := 0
		m := dist.NewMailbox(world, func(int, []byte) {
			handled++
			testkit.Panics(t, pe.Barrier, "Barrier", "handler")
			testkit.Panics(t, other.Sync, "Sync", "handler")
			testkit.Panics(t, func() { dist.Drain(world) }, "Drain", "handler")
			testkit.Panics(t, func() { pgas.New[int](pe) }, "handler")

			alone := make(chan *pgas.Team) // another goroutine is not in the handler
			go func() {
				team, _ := other.Split(pe.Rank(), 0)
				alone <- team
			}()
			testkit.Equal(t, "size", (<-alone).Size(), 1)
		})
		testkit.Panics(t, func() { m.Send(2, nil) }, "Send", "rank 2", "team of 2")
		testkit.Panics(t, func() { m.Send(0, make([]byte, 2<<30)) }, "Send", "2 GiB")
		m.Send(pe.Rank(), nil)
		dist.Drain(world)
		testkit.Equal(t, "handled", handled, 1)
		m.Free()
		testkit.Panics(t, func() { m.Send(0, nil) }, "Send", "Mailbox[[]uint8] after Free")
		testkit.Panics(t, m.Free, "after Free")
	})
}
