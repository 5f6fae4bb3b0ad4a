package control

import (
	"net"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/control/failure"
)

// atOnce is more than a few dozen pieces take to cross a link, and far less than a heartbeat.
const atOnce = 100 * time.Millisecond

func TestAFailureEndsTheJobOnAllHostsAtOnce(t *testing.T) {
	for cause, fail := range map[failure.Kind]func(*testJob){
		failure.Killed:       func(j *testJob) { j.spokes[1].Finish(&failure.Failure{Kind: failure.Killed, Status: 137}) },
		failure.Disconnected: func(j *testJob) { _ = j.links[1].spokesEnd.Close() },
	} {
		simulate(t, 1, func(j *testJob) {
			j.start()
			start := time.Now()
			fail(j)
			f := <-j.hub.Ended()
			j.want("the cause", f.Kind, cause)
			j.hub.Stop(f, NoLimit)
			for host, s := range j.spokes {
				j.want(names[host]+" has been stopped", s.Cause.Load() != nil, host != 1 || cause == failure.Killed)
				s.Close()
			}
			j.hub.Drain()
			if took := time.Since(start); took > atOnce {
				t.Errorf("%q took %v to end the job", f, took)
			}
		})
	}
}

func TestHostsMissADeadHubAtOnce(t *testing.T) {
	simulate(t, 1, func(j *testJob) {
		j.start()
		start := time.Now()
		for host, s := range j.spokes {
			_ = j.links[host].hubsEnd.Close()
			j.want("it is a loss", s.Wait() != nil, true)
		}
		j.want("it is noticed at once", time.Since(start) <= atOnce, true)
	})
}

func TestSilenceEndsAConnectionExactlyAtItsTimeout(t *testing.T) {
	for _, limit := range []time.Duration{100 * time.Millisecond, 3 * time.Second, 5 * time.Minute} {
		simulate(t, 1, func(j *testJob) {
			toSilentHost, _ := net.Pipe()
			start := time.Now()
			j.hub.Timeout = limit
			j.hub.Attach(1, toSilentHost, func(f failure.Failure) failure.Failure { return f })
			j.want("the cause", <-j.hub.Ended(), failure.Failure{Kind: failure.Silent, Host: "b", Detail: limit.String()})
			j.want("the hub's wait", time.Since(start), limit)

			toSilentHub, _ := net.Pipe()
			j.want("the spoke's end", NewSpoke(toSilentHub, limit, nil).Wait(), ErrSilent)
			j.want("both waits", time.Since(start), 2*limit)
		})
	}
}
