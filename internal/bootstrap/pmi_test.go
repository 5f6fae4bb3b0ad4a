package bootstrap

import (
	"bytes"
	"io"
	"strings"
	"testing"
)

type script struct {
	io.Reader
	*bytes.Buffer
}

func (s script) Read(p []byte) (int, error) { return s.Reader.Read(p) }

func answering(replies string) script { return script{strings.NewReader(replies), new(bytes.Buffer)} }

const greeting = "cmd=response_to_init rc=0 pmi_version=1\nkeylen_max=64 cmd=maxes\ncmd=my_kvsname kvsname=kvs\n"

func TestConversation(t *testing.T) {
	launcher := answering(greeting + "rc=0 cmd=put_result\ncmd=barrier_out\ncmd=get_result value=612062\ncmd=get_result rc=-1 value=unknown\ncmd=finalize_ack\n")
	c, err := openPMI(launcher)
	if err != nil || c.Put("k", "a b") != nil || c.Barrier() != nil {
		t.Fatal("start-up failed: ", err)
	}
	if value, err := c.Get(0, "k"); value != "a b" || err != nil {
		t.Errorf("Get = %q, %v", value, err)
	}
	if _, err := c.Get(0, "absent"); err == nil {
		t.Error("a missing key is no error")
	}
	if c.Put("k", strings.Repeat("x", 600)) == nil || c.Finalize() != nil || c.Barrier() == nil {
		t.Error("want a long line refused, Finalize answered, and then silence")
	}
	want := "cmd=init pmi_version=1 pmi_subversion=1\ncmd=get_maxes\ncmd=get_my_kvsname\ncmd=put kvsname=kvs key=k value=612062\n" +
		"cmd=barrier_in\ncmd=get kvsname=kvs key=k\ncmd=get kvsname=kvs key=absent\ncmd=finalize\ncmd=barrier_in\n"
	if launcher.String() != want {
		t.Errorf("sent:\n%s", launcher)
	}
}

func FuzzReply(f *testing.F) {
	for _, line := range []string{"cmd=get_result rc=0 value=61", "value=61  cmd=get_result", "cmd=get_result rc=-1 value=unknown", "= == cmd"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		c, err := openPMI(answering(greeting + line + "\n"))
		if err != nil {
			t.Fatal(err)
		}
		if value, err := c.Get(0, "k"); err == nil && (!strings.Contains(line, "cmd=get_result") || value != "" && !strings.Contains(line, "value=")) {
			t.Fatalf("%q gives %q", line, value)
		}
	})
}
