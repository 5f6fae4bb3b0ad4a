package bootstrap

import (
	"bufio"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
)

const maxPMILine = 1024

// pmiClient is a store that speaks PMI-1.1, the line protocol of MPICH's mpiexec and `srun --mpi=pmi2`.
// It has one request outstanding at a time.
type pmiClient struct {
	conn     io.Writer
	replies  *bufio.Reader
	store    string
	toKeeper *os.File
}

// openPMI performs the initial handshake with the launcher.
func openPMI(conn io.ReadWriter) (*pmiClient, error) {
	c := &pmiClient{conn: conn, replies: bufio.NewReaderSize(conn, 2*maxPMILine)}
	if _, err := c.call("response_to_init", "cmd=init pmi_version=1 pmi_subversion=1"); err != nil {
		return nil, err
	}
	if _, err := c.call("maxes", "cmd=get_maxes"); err != nil {
		return nil, err
	}
	reply, err := c.call("my_kvsname", "cmd=get_my_kvsname")
	c.store = reply["kvsname"]
	return c, err
}

// Put publishes a value, which others can get after the next Barrier. It goes in
// hexadecimal, since launchers cut a value at the first space.
func (c *pmiClient) Put(key, value string) error {
	_, err := c.call("put_result", fmt.Sprintf("cmd=put kvsname=%s key=%s value=%x", c.store, key, value))
	return err
}

// Barrier waits for all processes.
func (c *pmiClient) Barrier() error {
	_, err := c.call("barrier_out", "cmd=barrier_in")
	return err
}

// Get fetches a value that was put, by whichever process.
func (c *pmiClient) Get(_ int, key string) (string, error) {
	reply, err := c.call("get_result", fmt.Sprintf("cmd=get kvsname=%s key=%s", c.store, key))
	if err != nil {
		return "", err
	}
	value, err := hex.DecodeString(reply["value"])
	if err != nil {
		return "", fmt.Errorf("PMI: the launcher has no value for %s: it answers %q", key, reply["value"])
	}
	return string(value), nil
}

// keeperScript starts a shell that outlives the PE, holds its output and its PMI connection
// open, and finalizes that for it. MPICH kills the job at once when one of them closes
// without a word, before any PE could report the death. So after a death, it waits a second.
// The shell is no child of the PE's, whose program may wait for all its children.
const keeperScript = `trap '' HUP INT QUIT TERM USR1 USR2
exec 4<&0
{
	if read -r finished; then while read -r finished; do :; done; else sleep 1; fi
	echo cmd=finalize >&3 && read -r reply <&3
} <&4 &`

// Detach does not finalize, after which the launcher would take no Abort.
func (c *pmiClient) Detach() error {
	toKeeper, err := startKeeper(c.conn.(*os.File))
	if c.toKeeper = toKeeper; err != nil {
		return c.Finalize() // there may be no shell, which only costs reports
	}
	return nil
}

func startKeeper(pmi *os.File) (toKeeper *os.File, err error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	shell := exec.Command("/bin/sh", "-c", keeperScript)
	shell.Stdin, shell.Stdout, shell.Stderr, shell.ExtraFiles = r, os.Stdout, os.Stderr, []*os.File{pmi}
	if err := errors.Join(shell.Start(), r.Close()); err != nil {
		return nil, err
	}
	_ = shell.Wait() // fails if the program ignores SIGCHLD
	return w, nil
}

func (c *pmiClient) Finished() { _, _ = c.toKeeper.WriteString("\n") } // fails only without a keeper

// Finalize says that the process may now exit. The launcher answers nothing more.
func (c *pmiClient) Finalize() error {
	_, err := c.call("finalize_ack", "cmd=finalize")
	return err
}

// Abort gets no answer. If the launcher has gone, so has the job.
func (c *pmiClient) Abort(status int) { _, _ = fmt.Fprintf(c.conn, "cmd=abort exitcode=%d\n", status) }

func (c *pmiClient) call(want, request string) (map[string]string, error) {
	if len(request)+1 >= maxPMILine {
		return nil, fmt.Errorf("PMI: request of %d bytes is too long", len(request))
	}
	var line []byte
	_, err := io.WriteString(c.conn, request+"\n")
	if err == nil {
		line, err = c.replies.ReadSlice('\n')
	}
	if err != nil {
		return nil, fmt.Errorf("PMI: no answer to %q: %w", request, err)
	}
	return parseReply(string(line), want)
}

// parseReply reads key=value words in any order. An absent rc means success.
func parseReply(line, want string) (map[string]string, error) {
	reply := map[string]string{}
	for word := range strings.FieldsSeq(line) {
		if key, value, ok := strings.Cut(word, "="); ok {
			reply[key] = value
		}
	}
	if rc, ok := reply["rc"]; reply["cmd"] != want || ok && rc != "0" {
		return nil, fmt.Errorf("PMI: want a successful %s, and the launcher answers %q", want, strings.TrimSpace(line))
	}
	return reply, nil
}
