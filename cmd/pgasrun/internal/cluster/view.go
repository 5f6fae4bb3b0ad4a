package cluster

import (
	"slices"
	"time"

	"github.com/goshmem/goshmem/internal/launch"
)

// This file keeps the coordinator's view of the whole job. It is pulled when a report needs it,
// so a running job costs only the stall monitor's two queries a second.

// refreshLimit bounds the wait for a host that may be frozen. Its PEs then show as last seen.
const refreshLimit = time.Second

// refresh fetches every host's snapshots into the area.
func (c *coordinator) refresh() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.query++
	c.broadcast(c.query)

	late := false
	defer time.AfterFunc(refreshLimit, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		late = true
		c.changed.Broadcast()
	}).Stop()
	owes := func(r *remote) bool { return r.phase < gone && r.answered < c.query }
	for started := c.started; started && !late && !c.stopping && slices.ContainsFunc(c.hosts, owes); {
		c.changed.Wait()
	}
}

// gather takes one host's part of an allgather, and sends the whole when it has all.
func (c *coordinator) gather(r *remote, part gathered) {
	r.contributions, c.pe0 = part.Contributions, append(c.pe0, part.PE0...)
	if slices.ContainsFunc(c.hosts, func(r *remote) bool { return r.contributions == nil }) {
		return
	}
	whole := gathered{PE0: c.pe0}
	c.pe0 = nil
	for _, r := range c.hosts {
		whole.Contributions, r.contributions = append(whole.Contributions, r.contributions...), nil
	}
	c.broadcast(whole)
}

const cleanExitEvery = 200 * time.Millisecond

// watchCleanExit fails the job if, from now on, a PE on any host waits in Init for one that has exited.
func (c *coordinator) watchCleanExit(r *remote, rank int) {
	r.cleanExit = rank
	if c.watchesExit {
		return
	}
	c.watchesExit = true
	c.useArea(func() {
		for checks := time.Tick(cleanExitEvery); ; {
			select {
			case <-checks:
				c.checkCleanExits()
			case <-c.stop:
				return
			}
		}
	})
}

// checkCleanExits judges a PE only by a snapshot from after its exit, which is final.
func (c *coordinator) checkCleanExits() {
	c.mu.Lock()
	before, exits := c.query, map[*remote]int{}
	for _, r := range c.hosts {
		if r.cleanExit >= 0 {
			exits[r] = r.cleanExit
		}
	}
	c.mu.Unlock()

	c.area.Refresh()

	c.mu.Lock()
	defer c.mu.Unlock()
	for r, rank := range exits {
		if result, failed := launch.CheckCleanExit(c.area, rank); failed && r.answered > before && !c.interrupted {
			result.Report = locate(result.Report, r.host, c.Hosts)
			c.end(result)
		}
	}
}
