package bootstrap

import (
	"bufio"
	"encoding/hex"
	"fmt"
	"io"
	"strings"
)

const maxPMILine = 1024

// pmiClient speaks PMI-1.1, the line protocol of MPICH's mpiexec and `srun --mpi=pmi2`.
// It has one request outstanding at a time.
type pmiClient struct {
	conn    io.Writer
	replies *bufio.Reader
	store   string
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

// Get fetches a value that was put.
func (c *pmiClient) Get(key string) (string, error) {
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

// Finalize says that the process may now exit. The launcher answers nothing more.
func (c *pmiClient) Finalize() error {
	_, err := c.call("finalize_ack", "cmd=finalize")
	return err
}

// abortRequest has the launcher kill all processes. It gets no answer.
const abortRequest = "cmd=abort exitcode=1\n"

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
