package cluster

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/launch"
)

// maxPendingLogins is for a jump host, whose sshd starts to drop connections once ten have yet to authenticate.
const maxPendingLogins = 8

// logIn starts to attach the hosts to the hub. The function that it returns ends all logins, and any wait for more.
func (c *coordinator) logIn(program string, env config.Settings) (logOut func()) {
	ctx, cancel := context.WithCancel(context.Background())
	started := make(chan []*login, 1)
	go func() {
		logins, err := c.startLogins(ctx, program, env)
		if err != nil {
			c.hub.Fail(*failure.New(launch.StatusFailed, "%v", err))
		}
		started <- logins
	}()
	return func() {
		cancel()
		var logouts sync.WaitGroup
		for _, l := range <-started {
			logouts.Go(func() { l.logOut(l.greeted.Load()) })
		}
		logouts.Wait()
	}
}

func (c *coordinator) startLogins(ctx context.Context, program string, env config.Settings) (logins []*login, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	var executable []byte
	if c.Copy {
		var errSelf, errProgram error
		executable, errSelf = os.ReadFile(self)
		c.program, errProgram = os.ReadFile(program)
		if err := cmp.Or(errSelf, errProgram); err != nil {
			return nil, fmt.Errorf("-copy needs to read pgasrun and the program: %w", err)
		}
	}
	bySrun, pending := c.Srun && env.SSH == "", make(chan struct{}, maxPendingLogins)
	if bySrun {
		pending = make(chan struct{}, len(c.Hosts))
	}
	for i, h := range c.Hosts {
		select {
		case pending <- struct{}{}:
		case <-ctx.Done():
			return logins, nil
		}
		script := runScript(self, env.HostTimeout)
		if c.Copy {
			script = copyScript(len(executable), env.HostTimeout)
		}
		words, probe := loginCommand(env.SSH, h, script), "ssh "+h.Name+" true"
		if h.Port != 0 {
			probe = fmt.Sprintf("ssh -p %d %s true", h.Port, h.Name)
		}
		if bySrun {
			words, probe = srunCommand(h.Name, script), "srun -N1 -n1 -w "+h.Name+" true"
		}
		l, err := startLogin(words, executable, env.HostTimeout)
		if err != nil {
			return logins, fmt.Errorf("cannot log in to %s (%w): %s", h.Name, err, failure.Remedy(err, "install ssh, or set "+config.SSHVar+" to a command that takes its place"))
		}
		l.probe, l.admitted = probe, sync.OnceFunc(func() { <-pending })
		logins = append(logins, l)
		c.hub.Attach(i, l, l.explain)
	}
	return logins, nil
}
