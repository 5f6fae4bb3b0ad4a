package cluster

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/goshmem/goshmem/cmd/pgasrun/internal/hostlist"
	"github.com/goshmem/goshmem/internal/testkit"
)

// The path of pgasrun is the only text of the user's that passes through a shell, and it passes through two.
func TestLoginKeepsThePathAsText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a 'b' \"c\" $d `e` \\ ;*!\n%s", "echo")
	testkit.Must(t, os.Mkdir(filepath.Dir(path), 0o700))
	testkit.Must(t, os.Symlink("/bin/echo", path))
	words := loginCommand("ssh -p 2222", hostlist.Host{Name: "user@a"}, runScript(path, time.Second))
	testkit.Equal(t, "the words before the command", words[:6], []string{"ssh", "-o", "ControlMaster=no", "-p", "2222", "user@a"})
	output, err := exec.Command("sh", "-c", words[6]).CombinedOutput()
	testkit.Must(t, err)
	testkit.Equal(t, "the arguments", string(output), AgentFlag+" 1000000000\n")
}

func TestAHostsPortOverridesTheUsualOne(t *testing.T) {
	for ssh, want := range map[string]string{
		"":            "ssh -p 23 -o ControlMaster=no -T -o BatchMode=yes localhost",
		"ssh -p 2222": "ssh -p 23 -o ControlMaster=no -p 2222 localhost",
		"tsh ssh":     "tsh ssh -p 23 localhost",
	} {
		words := loginCommand(ssh, hostlist.Host{Name: "localhost", Port: 23}, "true")
		testkit.Equal(t, ssh, words[:len(words)-1], strings.Fields(want))
	}
}

// The login has exited, its child holds the pipe, and pgasrun has had no turn until after the deadline.
func TestALoginsLastWordsOutlastTheDeadline(t *testing.T) {
	r, w, err := os.Pipe()
	testkit.Must(t, err)
	_, err = w.WriteString("Permission denied.\n")
	testkit.Must(t, err)
	testkit.Must(t, r.SetReadDeadline(time.Now()))
	var said tail
	said.follow(r)
	testkit.Equal(t, "the last line", said.lastLine(), "Permission denied")
	testkit.Must(t, w.Close())
}

func TestAnAgentsLastMessagesOutlastTheDeadline(t *testing.T) {
	l, err := startLogin([]string{"echo", "goodbye"}, nil, time.Minute)
	testkit.Must(t, err)
	<-l.exited
	testkit.Must(t, l.stdout.SetReadDeadline(time.Now()))
	sent, _ := io.ReadAll(l.from)
	testkit.Equal(t, "what it sent", string(sent), "goodbye\n")
	testkit.Must(t, l.Close())
}
