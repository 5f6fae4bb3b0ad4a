package testkit

import (
	"bytes"
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

// Hosts is a cluster of test hosts, which scripts/hosts makes out of network namespaces.
type Hosts struct {
	Names []string // host1, host2 and so on
	SSH   string   // a program that stands in for ssh
	Local string   // a directory of which each host has its own

	t           testing.TB
	script, dir string
}

// NewHosts makes n hosts, or skips the test where that is not possible. When the test
// ends, they are removed, and any process that is still on them is killed.
func NewHosts(t testing.TB, n int) *Hosts {
	t.Helper()
	if err := exec.Command("unshare", "--net", "--mount", "ip", "link", "add", "type", "veth").Run(); err != nil {
		t.Skipf("test hosts need Linux, iproute2 and the right to make namespaces: %v", err)
	}
	h := &Hosts{t: t, script: cmp.Or(guestHosts, filepath.Join(moduleRoot(), "scripts", "hosts"))}
	h.dir = strings.TrimSpace(h.run("up", strconv.Itoa(n)))
	t.Cleanup(func() { h.run("down", h.dir) })
	h.SSH, h.Local = filepath.Join(h.dir, "ssh"), filepath.Join(h.dir, "local")
	for k := range n {
		h.Names = append(h.Names, fmt.Sprint("host", k+1))
	}
	return h
}

func moduleRoot() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Command is exec.Command on a host. The process that it starts becomes the program.
func (h *Hosts) Command(host, program string, args ...string) *exec.Cmd {
	return exec.Command(h.script, append([]string{"on", h.dir, host, program}, args...)...)
}

// Dir is what names these hosts to the scripts.
func (h *Hosts) Dir() string { return h.dir }

// Cut silently drops all that a host sends or is sent.
func (h *Hosts) Cut(host string) { h.run("cut", h.dir, host) }

// Mend undoes Cut.
func (h *Hosts) Mend(host string) { h.run("mend", h.dir, host) }

// Shape limits a host's link in both directions to a rate as tc(8) writes it, such as 10mbit.
func (h *Hosts) Shape(host, rate string) { h.run("shape", h.dir, host, rate) }

// AddBridge gives a host an interface that leads nowhere, such as docker0 at 172.17.0.1/16.
// The name has at most 13 bytes.
func (h *Hosts) AddBridge(host, name, cidr string) { h.run("bridge", h.dir, host, name, cidr) }

// Processes returns the ids of the processes on the given hosts; by default on all.
func (h *Hosts) Processes(hosts ...string) (pids []int) {
	h.t.Helper()
	if hosts == nil {
		hosts = h.Names
	}
	for _, host := range hosts {
		for field := range strings.FieldsSeq(h.run("pids", h.dir, host)) {
			pid, err := strconv.Atoi(field)
			Must(h.t, err)
			pids = append(pids, pid)
		}
	}
	return pids
}

// LocalOn returns the path, outside the hosts, of what one of them sees as Local.
func (h *Hosts) LocalOn(host string) string { return filepath.Join(h.dir, host, "local") }

func (h *Hosts) run(args ...string) string {
	h.t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(h.script, args...)
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		h.t.Fatalf("hosts %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(output)
}
