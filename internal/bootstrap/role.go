package bootstrap

import (
	"os"
	"time"
)

// Under a PMI launcher, a job on several hosts has no supervisor. The first PE on each host
// is its leader, and does a supervisor's work there. PE 0 coordinates the leaders. A cause
// of failure travels up this tree, so that PE 0 prints the one report, and the end travels down.

// role is a PE's part in that tree.
type role interface {
	// leave follows the last Finalize.
	leave()

	// foretell passes on the host's abort record, since this process will crash.
	foretell()

	// end ends the job as that record says, and does not return.
	end()

	// lose ends the job because a PE on this host has gone, and does not return.
	lose(pe int)
}

// follower is the role of a PE that is not a leader.
type follower struct {
	*Link
	leader   int
	toLeader *os.File
}

func (*follower) leave()    {}
func (*follower) foretell() {} // the leader reads the record when we have gone

// end wakes the leader, and waits for its exit. Were ours first, a launcher might kill the
// job before the report was out.
func (f *follower) end() {
	_, _ = f.toLeader.Write([]byte{0}) // if it has gone, watch knows
	time.Sleep(2 * f.Settings.HostTimeout)
	os.Exit(f.reportAbort())
}

func (f *follower) lose(int) {
	f.Area.Abort.Claim(1, diedEarly(f.leader))
	if f.Area.Active(f.leader) {
		f.Area.Abort.Announce() // the other hosts have seen it go, and one of them reports
	}
	status := f.reportAbort()
	time.Sleep(launcherGrace)
	os.Exit(status)
}
