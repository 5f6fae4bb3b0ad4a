package control

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/shm"
)

func TestSilenceIsAnnouncedOnceAndThenEndsTheJob(t *testing.T) {
	simulate(t, 1, func(j *testJob) {
		j.start()
		holdUp(ages, 0, 1)(j.links[1])
		j.want("the cause after 9 s", j.cause(9*time.Second), "none")
		j.locked(func() { j.want("warnings", j.said, "[]") })
		j.want("the cause after 59 s", j.cause(50*time.Second), "none")
		j.want("the cause", j.cause(3*time.Second), "1 lost b, which has been silent for 1m0s: check that host and the network to it, or raise PGAS_HOST_TIMEOUT")
		j.locked(func() {
			j.want("warnings", j.said, "[warning: b has been silent for 10s; the job ends if that lasts for 1m0s]")
		})
		j.want("the end of b's connection", j.spokes[1].Wait(), ErrSilent)
	})
}

func TestNoHostIsBlamedIfAllAreSilent(t *testing.T) {
	simulate(t, 1, func(j *testJob) {
		j.start()
		for _, l := range j.links {
			holdUp(ages, 0, 1)(l)
		}
		j.want("the cause", j.cause(ages), "1 lost all hosts, which have been silent for 1m0s: check this machine's network, or raise PGAS_HOST_TIMEOUT")
	})
}

func TestTheFirstFailureIsTheCause(t *testing.T) {
	simulate(t, 1, func(j *testJob) {
		j.start()
		j.spokes[2].Finish(&failure.Failure{Kind: failure.Killed, PE: 5, Status: 137, Detail: "SIGKILL"})
		time.Sleep(time.Second)
		j.spokes[0].Finish(failure.New(1, "PE 0 misses PE 5"))
		j.want("the cause", j.cause(time.Second), "137 PE 5 was killed by SIGKILL (on c)")
		j.want("a second cause", j.cause(ages), "none")
	})
}

func TestAFailedJobWaitsLessForASilentHost(t *testing.T) {
	simulate(t, 1, func(j *testJob) {
		j.start()
		holdUp(ages, 0, 1)(j.links[1])
		start := time.Now()
		j.hub.Stop(failure.Failure{Status: 124}, NoLimit)
		j.want("it waited about 10 s", time.Since(start).Round(5*time.Second), SuspectAfter)
		j.want("what a was told", j.spokes[0].Cause.Load().Status, 124)
		j.spokes[0].Close()
		j.spokes[2].Close()
		j.want("the loss", j.hub.Drain(), "[lost b, which has been silent for 10s: check that host and the network to it]")
	})
}

func TestHurryEndsTheWaitOfAJobThatEndsWell(t *testing.T) {
	simulate(t, 1, func(j *testJob) {
		j.start()
		holdUp(ages, 0, 1)(j.links[1])
		start := time.Now()
		time.AfterFunc(19*time.Second, j.hub.Hurry)
		j.hub.Stop(failure.Failure{}, NoLimit)
		j.want("the wait", time.Since(start).Round(4*time.Second), 20*time.Second)
	})
}

func TestAFailureDoesNotCutTheGracePeriodShort(t *testing.T) {
	simulate(t, 1, func(j *testJob) {
		j.start()
		j.hub.Interrupt(terminated, ages)
		j.hub.Interrupt(failure.Failure{Status: 130}, ages)
		j.want("the cause that is decided", j.hub.Cause(), terminated)
		j.spokes[0].Finish(failure.New(1, "no room"), "a warning")
		j.spokes[1].Finish(nil, "a warning")
		j.want("the cause while c saves", j.cause(ages), "none")
		j.spokes[2].Finish(nil)
		j.want("the cause", j.cause(time.Second), "143 the job was ended by SIGTERM")
	})
}

// That is how a PE's Exit(0) arrives.
func TestAFailureWithNoStatusEndsTheJob(t *testing.T) {
	simulate(t, 1, func(j *testJob) {
		j.start()
		j.spokes[1].Finish(&failure.Failure{})
		j.want("the cause", j.cause(time.Second), "0 ")
	})
}

func TestAHostThatHasLeftIsMissedOnlyAtTheNextInit(t *testing.T) {
	simulate(t, 1, func(j *testJob) {
		j.start()
		var leaders sync.WaitGroup
		for pe, s := range j.spokes {
			s.Send(joined(1))
			s.Area.Leave(pe)
			leaders.Go(func() { j.want("Leave", s.Leave(pe), nil) })
		}
		leaders.Wait()
		j.want("Close", j.links[1].spokesEnd.Close(), nil)
		j.want("the cause", j.cause(ages), "none")
		j.want("a refresh", j.spokes[0].refresh(), shm.SomeGone)
		j.spokes[2].Send(joined(2))
		j.want("b is called lost, and not silent", strings.HasPrefix(j.cause(time.Second), "1 lost the connection to b"), true)
		j.locked(func() { j.want("warnings", j.said, "[]") })
	})
}

func TestAHostThatHasFinishedIsNotNeeded(t *testing.T) {
	simulate(t, 1, func(j *testJob) {
		j.start()
		b := j.spokes[1]
		b.Area.Pulse(1).Store(7)
		b.Finish(nil)
		b.Close()
		time.Sleep(time.Second)
		holdUp(ages, 0, 1)(j.links[1])
		j.want("the cause while others work", j.cause(ages), "none")
		j.want("a refresh", j.spokes[0].refresh(), shm.AllAnswered)
		j.want("its last pulse", j.spokes[0].Area.Pulse(1).Load(), 7)
		j.spokes[0].Finish(nil)
		j.spokes[2].Finish(nil)
		j.want("the cause", j.cause(time.Second), "0 ")
	})
}

func TestAPEThatExitsIsMissedOnlyIfAnotherJoins(t *testing.T) {
	simulate(t, 1, func(j *testJob) {
		j.start()
		j.spokes[1].Exited(4)
		j.want("the cause", j.cause(ages), "none")
		j.spokes[2].Send(joined(1))
		j.want("the cause", j.cause(time.Second), "1 PE 4 exited with status 0 without joining its peers in Init (on b)")
	})
}

func TestALateSnapshotAnswersNoOtherRefresh(t *testing.T) {
	simulate(t, 1, func(j *testJob) {
		j.start()
		holdUp(ReplyLimit*3/2, 0)(j.links[1])
		j.want("the first refresh", j.hub.refresh(), shm.SomeLate)
		j.spokes[1].Area.Pulse(1).Store(7)
		holdUp(ReplyLimit*3/4, 1)(j.links[1]) // so the late reply comes first
		j.want("the second", j.hub.refresh(), shm.AllAnswered)
		j.want("the pulse", j.hub.Area.Pulse(1).Load(), 7)
	})
}

func TestSuspendedHostsBearAnySilence(t *testing.T) {
	simulate(t, 1, func(j *testJob) {
		j.start()
		j.hub.Suspend(true)
		j.hub.eachConn(func(c *Conn) { c.Excuse(true) }) // a stopped process counts no ticks
		for _, l := range j.links {
			holdUp(ages, 1)(l)
		}
		time.Sleep(ages)
		j.hub.Suspend(false)
		j.want("a refresh", j.hub.refresh(), shm.AllAnswered)
		j.locked(func() { j.want("the orders", j.orders, "[[true false] [true false] [true false]]") })

		holdUp(ages, 1)(j.links[0])
		j.want("a later silence", j.spokes[0].Wait(), ErrSilent)
	})
}

func TestACallEndsWithItsConnection(t *testing.T) {
	simulate(t, 1, func(j *testJob) {
		j.start()
		time.AfterFunc(time.Second, func() { _ = j.links[0].hubsEnd.Close() })
		if _, err := j.spokes[0].Call(arrival{}, NoLimit); err == nil || errors.Is(err, ErrSilent) {
			t.Errorf("got %v", err)
		}
	})
}
