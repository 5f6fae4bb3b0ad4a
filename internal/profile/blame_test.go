package profile

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// replay returns the profile of PEs that follow timelines on a fake clock. Each character is a step:
//
//	.    the PE computes
//	0-9  it is in a Barrier that the PE of that rank ends
//	?    it is in a Poll, which cannot tell whom it waits for
//	!    it is in a Recv that never returns
func replay(t *testing.T, step time.Duration, timelines ...string) (summary string) {
	synctest.Test(t, func(*testing.T) {
		journals := make([]Journal, len(timelines))
		var pes sync.WaitGroup
		for pe, timeline := range timelines {
			journals[pe] = ViewJournal(make([]byte, JournalSize(len(journals))), len(journals))
			pes.Go(func() { follow(journals[pe].Open(0), step, timeline) })
		}
		pes.Wait()
		summary = Summary(journals)
	})
	return summary
}

func follow(r *Recorder, step time.Duration, timeline string) {
	o := &observers{recorder: r}
	for timeline != "" {
		what, rest := timeline[0], strings.TrimLeft(timeline, timeline[:1])
		var call *Call
		switch what {
		case '.':
		case '?':
			call = o.begin("Poll")
		case '!':
			o.begin("Recv")
		default:
			call = o.begin("Barrier")
			call.Awaited = int(what - '0')
		}
		time.Sleep(time.Duration(len(timeline)-len(rest)) * step)
		call.Finish()
		timeline = rest
	}
	r.addCalls(0) // brings the journal up to now
}

func names(pe, percent int) string {
	return fmt.Sprintf("The others waited most for PE %d. It caused %d%% of the waiting.", pe, percent)
}

func cannotTell(percent int) string {
	return fmt.Sprintf("The profile cannot tell which PE, if any, held the others up: %d%% of the waiting has no known cause.", percent)
}

const (
	nobody = "No one PE held the others up."
	hardly = "The PEs hardly waited."
)

func TestVerdicts(t *testing.T) {
	const step = 1 << 20 // a multiple of the period, so that each has as many samples
	laps := func(lap string) string { return strings.Repeat(lap, 200) }
	for name, c := range map[string]struct {
		want      string
		timelines []string
	}{
		"one is late":                     {names(1, 100), []string{"1111", "....", "1111"}},
		"others are as slow, and unheard": {names(1, 100), []string{"1111", "....", "....", "...."}},
		"most wait through a relay":       {names(1, 100), []string{"..11", "....", "..00", "..00"}},
		"a queue behind two holders":      {names(1, 72), []string{".....", "0....", "01111", "01111"}},
		"a master waits longer than each": {names(1, 69), []string{"....111", "0000...", "....111", "....111"}},
		"a ring of short waits":           {names(1, 100), []string{laps("3"), laps("."), laps("1"), laps("2")}},
		"a ring with a slow lap each":     {names(1, 75), []string{laps("333."), laps("...0"), laps("1111"), laps("2222")}},
		"a pipeline passes a delay on":    {names(1, 100), []string{"......", "......", "1.1.1.", ".2.2.2"}},
		"and no more than it has got":     {names(2, 66), []string{"......", "......", "1.....", ".22222"}},
		"each is late in turn":            {nobody, []string{".12", "0.2", "01."}},
		"a store that nobody signed":      {cannotTell(100), []string{"????", "....", "????"}},
		"more is unknown than known":      {cannotTell(75), []string{"1???", "....", "1???"}},
		"a chain that ends in the dark":   {cannotTell(100), []string{"????", "....", "0000"}},
		"an exchange":                     {cannotTell(100), []string{"1111", "0000"}},
		"a hang":                          {cannotTell(100), []string{".!!!", "..!!", ".!!!"}},
		"all compute":                     {hardly, []string{"....", "...."}},
	} {
		if got := replay(t, step, c.timelines...); !strings.Contains(got, "\n    "+c.want+"\n") {
			t.Errorf("%s: want %q in:\n%s", name, c.want, got)
		}
	}
}

func TestAVerdictNeedsAMajorityAndALead(t *testing.T) {
	for _, c := range []struct {
		waited int
		caused []int
		want   string
	}{
		{19, []int{0, 19}, hardly},
		{20, []int{0, 20}, names(1, 100)},
		{100, []int{25, 24, 51}, names(2, 51)},
		{100, []int{25, 25, 50}, nobody},
		{90, []int{60, 30}, names(0, 66)},
		{90, []int{59, 31}, nobody},
		{100, []int{25, 24, 50}, cannotTell(1)},
		{100, []int{30, 30, 10}, cannotTell(30)},
		{100, []int{30, 30, 11}, nobody},
	} {
		if got := verdict(c.waited, c.caused); got != c.want {
			t.Errorf("%v of %d: got %q, want %q", c.caused, c.waited, got, c.want)
		}
	}
}
