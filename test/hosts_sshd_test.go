package test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

// sshCluster has pgasrun on host1, and a real sshd with throwaway keys on host2 and host3.
type sshCluster struct {
	*cluster
	dir      string
	settings []string
}

func newSSHCluster(t *testing.T) *sshCluster {
	slow(t)
	c := &sshCluster{cluster: newCluster(t, 3), dir: t.TempDir()}
	sshd := needs(t, "sshd")
	for _, key := range []string{"host", "user", "stranger"} {
		run(t, needs(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", c.dir+"/"+key).ends(0)
	}
	hostKey, err := os.ReadFile(c.dir + "/host.pub")
	testkit.Must(t, err)
	for name, text := range map[string]string{
		"known_hosts": "host2,host3 " + string(hostKey),
		"sshd_config": fmt.Sprintf("HostKey %s/host\nAuthorizedKeysFile %[1]s/user.pub\nStrictModes no\nPidFile none\n"+
			"PasswordAuthentication no\nKbdInteractiveAuthentication no\nUsePAM no\nSetEnv TMPDIR=%s\n", c.dir, c.Local),
		"ssh_config": fmt.Sprintf("UserKnownHostsFile %s/known_hosts\nIdentitiesOnly yes\nIdentityAgent none\nBatchMode yes\n", c.dir),
	} {
		testkit.Must(t, os.WriteFile(c.dir+"/"+name, []byte(text), 0o600))
	}
	for _, host := range c.Names[1:] {
		// The mount is the host's own, and gives sshd the directory that it insists on.
		daemon := command(t, c.Command(host, "sh", "-c", `mount -t tmpfs -o mode=755 none /run && mkdir /run/sshd && exec "$0" -D -e -f "$1"`,
			sshd, c.dir+"/sshd_config").Args...).start()
		daemon.awaitText(&daemon.stderr, "listening")
	}
	return c
}

func (c *sshCluster) start(key string, words ...string) *job { return c.command(key, words...).start() }

func (c *sshCluster) command(key string, words ...string) *job {
	ssh := fmt.Sprintf("PGAS_SSH=ssh -F %s/ssh_config -i %[1]s/%s", c.dir, key)
	return command(c.t, slices.Concat([]string{ssh}, c.settings, c.Command("host1", pgasrun, words...).Args)...)
}

// finish requires that nothing but sshd remains.
func (c *sshCluster) finish(j *job) *job {
	c.t.Helper()
	j.finish().eventually("the hosts are empty", func() bool {
		copies, _ := filepath.Glob(c.LocalOn("*") + "/*")
		return len(c.named("")) == len(c.named("sshd")) && len(copies) == 0
	})
	return j
}

func TestHostsThroughARealSSHD(t *testing.T) {
	t.Parallel()
	c, subject := newSSHCluster(t), fabricSubject(t)
	busy := func(options ...string) *job {
		j := c.start("user", slices.Concat(options, []string{"-host", "host2,host3", subject, "busy"})...)
		j.awaitText(&j.stdout, "running")
		return j
	}
	c.finish(c.start("user", "-host", "host2:2,root@host3", subject, "hello", "a 'b' $c")).prints(`PE 2 of 3: sum 3, .*args \["a 'b' \$c"\]`)
	c.finish(c.start("user", "-copy", "-host", "host2,host3", subject, "hello")).prints("PE 1 of 2: sum 1")
	c.finish(c.start("stranger", "-host", "host2", "true")).ends(1, `^pgas: cannot log in to host2 \(.*Permission denied.*\n$`)
	c.finish(c.start("user", "-host", "host2,nowhere", "true")).ends(1, `^pgas: cannot log in to nowhere \(.*resolve.*\n$`)

	c.settings = noTimeouts
	j := busy()
	c.kill(syscall.SIGKILL, c.pe("host3", 1))
	c.finish(j).ends(137, `^pgas: PE 1 was killed by SIGKILL \(on host3\)\n$`)

	j = busy("-copy")
	c.kill(syscall.SIGKILL, c.named("ssh\n", "host1")[0])
	c.finish(j).ends(1, `^pgas: lost the connection to host. \(signal: killed\).*\n$`)

	j = busy("-copy")
	c.kill(syscall.SIGKILL, j.Process.Pid)
	c.finish(j)

	c.settings = []string{shortTimeout}
	j = busy("-copy")
	c.Cut("host3")
	c.finish(j).ends(1, `^pgas: lost host3, which has been silent for 3s.*\n$`)
}
