package main

import (
	"fmt"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/goshmem/goshmem/atomics"
	flagbarrier "github.com/goshmem/goshmem/barrier"
	"github.com/goshmem/goshmem/internal/control/report"
	"github.com/goshmem/goshmem/internal/host"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/dist"
	"github.com/goshmem/goshmem/pgas/msg"
	"github.com/goshmem/goshmem/wait"
)

// delay is for how long, in all, a slow PE holds the others up.
const delay = 200 * time.Millisecond

func compute(d time.Duration) {
	for start := time.Now(); time.Since(start) < d; {
	}
}

// holdUp sleeps until some PEs, by default all the others, have waited for a time, however late they began.
func holdUp(pe *pgas.PE, d time.Duration, waiters ...int) {
	if waiters == nil {
		for i := 1; i < pe.Size(); i++ {
			waiters = append(waiters, (pe.Rank()+i)%pe.Size())
		}
	}
	area, start := job.Current.Area, host.Now()
	time.Sleep(d)
	for area.Refresh(); !report.AllBlocked(area, waiters, d, start); area.Refresh() {
		time.Sleep(time.Millisecond)
	}
}

// inSteps spends a time in parts, so that a pause of the process can use up only one.
func inSteps(spend func(time.Duration), d time.Duration) {
	const steps = 10
	for range steps {
		spend(d / steps)
	}
}

// laps passes a token round a ring, in which PE 1 is slow. Every other PE waits for its neighbour.
// PE 1 begins only once they are about to, since one that has lost its core seems to compute.
func laps(pe *pgas.PE, pass, await func(lap int)) {
	const n = 200
	awaited := pgas.New[int](pe)
	for lap := 1; lap <= n; lap++ {
		if pe.Rank() == 0 {
			pass(lap)
		}
		awaited.Put(lap)
		await(lap)
		if pe.Rank() == 1 {
			for other := range pe.Size() {
				for awaited.On(other).Get() < lap {
					_, _ = unix.Select(0, nil, nil, nil, &unix.Timeval{Usec: 10}) // time.Sleep would take as long as the lap
				}
			}
			compute(delay / n)
		}
		if pe.Rank() != 0 {
			pass(lap)
		}
	}
}

// listen runs work while another goroutine sits in msg.Recv.
func listen(pe *pgas.PE, work func()) {
	var listener sync.WaitGroup
	listener.Go(func() { receive(pe) })
	work()
	msg.Send[int](pe.World(), nil, pe.Rank(), 0)
	listener.Wait()
}

func receive(pe *pgas.PE) {
	_, err := msg.Recv[int](pe.World(), nil, msg.AnySource, 0)
	must(err)
}

// In each of these, PE 1 holds the job up, and nobody else does.
var culprits = map[string]body{
	"slow-put": func(pe *pgas.PE) { // the others are as slow, but nobody waits for them
		flag := pgas.New[int](pe)
		switch pe.Rank() {
		case 0:
			wait.Until(flag, wait.EQ, 1)
		case 1:
			holdUp(pe, delay, 0)
			flag.On(0).Put(1)
		default:
			time.Sleep(delay)
		}
	},
	"slow-relay": func(pe *pgas.PE) { // most wait for PE 0, which has computed for long enough to seem the cause
		flags := pgas.Make[int](pe, 1)
		time.Sleep(delay)
		if pe.Rank() == 1 {
			holdUp(pe, delay)
			flags.On(0).At(0).Put(1)
			return
		}
		wait.NewSet(flags, wait.EQ, 1).All()
		for other := 2; pe.Rank() == 0 && other < pe.Size(); other++ {
			flags.On(other).At(0).Put(1)
		}
	},
	"slow-count": func(pe *pgas.PE) { // the others write to the same variable, but earlier
		count := pgas.New[int64](pe)
		time.Sleep(delay / 20)
		if pe.Rank() == 1 {
			holdUp(pe, delay)
		}
		for other := range pe.Size() {
			atomics.Add(count.On(other), 1)
		}
		wait.Until(count, wait.EQ, int64(pe.Size()))
	},
	"slow-ring": func(pe *pgas.PE) {
		token := pgas.New[int](pe)
		laps(pe, token.On((pe.Rank()+1)%pe.Size()).Put, func(lap int) { wait.Until(token, wait.EQ, lap) })
	},
	"slow-stage": func(pe *pgas.PE) { // of a pipeline, in which each later PE waits while its neighbour works
		const rows = 50
		done := pgas.New[int](pe)
		for row := 1; row <= rows; row++ {
			if pe.Rank() > 0 {
				wait.Until(done, wait.GE, row)
			}
			time.Sleep(delay / rows / 2)
			if pe.Rank() == 1 {
				time.Sleep(delay / rows / 2)
				for done.On(0).Get() < row-pe.Size() { // or else a pause of a later PE would spare it its waits
					time.Sleep(time.Millisecond)
				}
			}
			done.On((pe.Rank() + 1) % pe.Size()).Put(row)
		}
	},
	"slow-master": func(pe *pgas.PE) { // PE 1 waits for the others longer than each waits for it
		const step = delay / 3 // long beside the time that a busy machine takes to wake a PE
		for range 3 {
			if pe.Rank() != 1 {
				time.Sleep(step * 11 / 10)
			}
			pe.Barrier()
			if pe.Rank() == 1 {
				holdUp(pe, step)
			}
			pe.Barrier()
		}
	},
	"slow-messages": func(pe *pgas.PE) {
		laps(pe, func(int) { msg.Send[int](pe.World(), nil, (pe.Rank()+1)%pe.Size(), 0) }, func(int) { receive(pe) })
	},
	"slow-holder": func(pe *pgas.PE) { // the others queue up while PE 0 is the holder
		lock := pgas.NewLock(pe)
		if pe.Rank() == 0 {
			lock.Lock()
		}
		pe.Barrier()
		switch pe.Rank() {
		case 0:
			time.Sleep(delay / 5)
		case 1:
			lock.Lock()
			holdUp(pe, delay)
		default:
			time.Sleep(delay / 10)
			lock.Lock()
		}
		lock.Unlock()
	},
	"slow-drain": func(pe *pgas.PE) { // all are in Drain all the while
		box := dist.NewMailbox(pe.World(), func(int, int) { holdUp(pe, delay) })
		if pe.Rank() == 0 {
			box.Send(1, 0)
		}
		dist.Drain(pe.World())
	},
	"slow-arrival": func(pe *pgas.PE) {
		b := flagbarrier.New(flagbarrier.Auto, pe.Rank(), pe.Size(), pgas.Make[uint64](pe, flagbarrier.Words()).On)
		if pe.Rank() == 1 {
			holdUp(pe, delay)
		}
		b.Sync()
	},
}

var profiles = map[string]body{
	"slow-store": func(pe *pgas.PE) { // nothing tells whom wait.Poll waits for
		flag := pgas.New[int](pe).On(1)
		if pe.Rank() == 1 {
			holdUp(pe, delay)
			flag.Put(1)
		}
		wait.Poll(func() bool { return flag.Get() == 1 })
	},
	"slow-in-turn": func(pe *pgas.PE) {
		for slow := range pe.Size() {
			if pe.Rank() == slow {
				holdUp(pe, delay/2)
			}
			pe.Barrier()
		}
	},
	"listener": func(pe *pgas.PE) { listen(pe, func() { inSteps(time.Sleep, 3*delay) }) },
	"listener-first": func(pe *pgas.PE) {
		go func() {
			inSteps(compute, 3*delay)
			msg.Send[int](pe.World(), nil, pe.Rank(), 0)
		}()
		receive(pe)
	},
	"listener-and-barriers": func(pe *pgas.PE) { // no wait but the listener's is long
		go func() {
			for range 3 * delay / (5 * time.Millisecond) {
				if pe.Rank() == 1 {
					time.Sleep(5 * time.Millisecond)
				}
				pe.Barrier()
			}
			msg.Send[int](pe.World(), nil, pe.Rank(), 0)
		}()
		receive(pe)
	},
	"listener-among-many": func(pe *pgas.PE) { // a dump of all the stacks would take a kilobyte for each
		const goroutines = 5000
		never := make(chan int)
		for range goroutines {
			go func() { <-never }()
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		listen(pe, func() { compute(delay) })
		runtime.ReadMemStats(&after)
		fmt.Println("bytes for each goroutine:", (after.TotalAlloc-before.TotalAlloc)/goroutines)
	},
	"listener-hung": func(pe *pgas.PE) {
		go func() {
			for {
				time.Sleep(time.Millisecond)
			}
		}()
		listen(pe, func() {
			time.Sleep(delay)
			wait.Until(pgas.New[int](pe), wait.EQ, 1)
		})
	},
	"contended": func(pe *pgas.PE) { // the first goroutine is in one call all the while
		lock, done := pgas.NewLock(pe), pgas.New[int64](pe)
		const workers = 4
		for range workers {
			go func() {
				for range 3 * delay / (workers * 2 * 5 * time.Millisecond) {
					lock.Lock()
					time.Sleep(5 * time.Millisecond)
					lock.Unlock()
				}
				atomics.Add(done, 1)
			}()
		}
		wait.Until(done, wait.EQ, workers)
	},
	"hung": func(pe *pgas.PE) {
		flag := pgas.New[int](pe)
		defer pe.Region("solve")()
		odd(func(*pgas.PE) { wait.Until(flag, wait.EQ, 1) }, barrier)(pe)
	},
	"regions": func(pe *pgas.PE) {
		defer pe.Region("all")()
		var workers sync.WaitGroup
		for range 3 {
			workers.Go(func() {
				defer pe.Region("a \"b\"\n\\<c>")()
				time.Sleep(delay / 20)
			})
			time.Sleep(delay / 100)
		}
		workers.Wait()
		if pe.Rank() == 1 {
			holdUp(pe, delay/2)
		}
		end := pe.Region("exchange")
		pe.Barrier()
		end()
		end()
	},
	"many-regions": func(pe *pgas.PE) {
		for i := range 5000 {
			pe.Region(fmt.Sprint("step ", i))()
		}
		barrier(pe)
	},
	"namesakes": odd(inLeft, inRight),
}
