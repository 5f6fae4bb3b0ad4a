package msg_test

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/msg"
)

// sizes lie around each change of protocol: one cache line, the eager limit, a
// chunk, and all the chunks in flight.
var sizes = []int{0, 1, 23, 24, 25, 88, 89, 4095, 4096, 4097, 32767, 32768, 32769, 262144, 262145}

const (
	longest = 262145
	tags    = 3
)

type letter struct{ tag, size, offset int }

// script is what one PE sends to another in one conversation.
func script(conversation, from, to int) []letter {
	random := rand.New(rand.NewPCG(uint64(conversation), uint64(100*from+to)))
	letters := make([]letter, testkit.Rounds(300))
	for i := range letters {
		letters[i] = letter{random.IntN(tags), sizes[random.IntN(1+random.IntN(len(sizes)))], random.IntN(1000)}
	}
	return letters
}

// post sends all letters. In one conversation it dawdles, so that receives come first.
func post(team *pgas.Team, conversation int, texts [2][]byte) error {
	random := rand.New(rand.NewPCG(uint64(conversation), uint64(team.Rank())))
	var sends []*msg.Request
	for rank := range team.Size() {
		for _, l := range script(conversation, team.Rank(), rank) {
			if conversation == 0 && random.IntN(4) == 0 {
				time.Sleep(100 * time.Microsecond)
			}
			sends = append(sends, msg.Isend(team, texts[random.IntN(2)][l.offset:][:l.size], rank, l.tag))
		}
	}
	return msg.WaitAll(sends...)
}

// converse sends all its letters, and receives with random patterns, a few at a
// time. The model is each source's list: a receive must get the first letter left
// there that it matches, taking receives in the order they were posted.
func converse(t *testing.T, team *pgas.Team, conversation int, texts [2][]byte, symmetric []byte) {
	random := rand.New(rand.NewPCG(uint64(conversation), uint64(team.Rank())))
	left, total := make([][]letter, team.Size()), 0
	for rank := range left {
		left[rank] = script(conversation, rank, team.Rank())
		total += len(left[rank])
	}
	sent := make(chan error)
	go func() { sent <- post(team, conversation, texts) }()
	matching := func(from, tag int) (n int) {
		for rank, letters := range left {
			for _, l := range letters {
				if (from == msg.AnySource || from == rank) && (tag == msg.AnyTag || tag == l.tag) {
					n++
				}
			}
		}
		return n
	}
	type receive struct {
		from, tag int
		buf       []byte
		request   *msg.Request
	}
	spaces := [2][]byte{make([]byte, len(symmetric)), symmetric}
	for total > 0 {
		var batch []receive
		for range 1 + random.IntN(len(symmetric)/longest) {
			r := receive{
				from: []int{msg.AnySource, random.IntN(team.Size())}[random.IntN(2)],
				tag:  []int{msg.AnyTag, random.IntN(tags)}[random.IntN(2)],
				buf:  spaces[random.IntN(2)][len(batch)*longest:][:longest],
			}
			if matching(r.from, r.tag) > len(batch) { // so it gets one, whatever the others take
				r.request = msg.Irecv(team, r.buf, r.from, r.tag)
				batch = append(batch, r)
			}
		}
		for _, r := range batch {
			status, err := r.request.Wait()
			letters := left[status.Source]
			i := slices.IndexFunc(letters, func(l letter) bool { return r.tag == msg.AnyTag || r.tag == l.tag })
			if err != nil || i < 0 || r.from != msg.AnySource && r.from != status.Source || status.Tag != letters[i].tag ||
				!bytes.Equal(r.buf[:status.Count], texts[0][letters[i].offset:][:letters[i].size]) {
				t.Errorf("a receive from %d with tag %d got %+v, %v", r.from, r.tag, status, err)
				return
			}
			left[status.Source], total = slices.Delete(letters, i, i+1), total-1
		}
	}
	if err := <-sent; err != nil {
		t.Error(err)
	}
}

func TestMatchingAndOrderAgainstModel(t *testing.T) {
	testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
		defer testkit.Watchdog("a message was lost")()
		runtime.GOMAXPROCS(1 + pe.Rank()%3)
		texts := [2][]byte{make([]byte, longest+1000), pgas.Make[byte](pe, longest+1000).Local()}
		_, _ = rand.NewChaCha8([32]byte{}).Read(texts[0])
		copy(texts[1], texts[0])
		var goroutines sync.WaitGroup
		for conversation := range 3 {
			team, err := pe.World().Split(0, pe.Rank()*(1-conversation))
			testkit.Must(t, err)
			symmetric := pgas.Make[byte](pe, 4*longest).Local()
			goroutines.Go(func() { converse(t, team, conversation, texts, symmetric) })
		}
		goroutines.Wait()
	}, 1, 2, 4)
}
