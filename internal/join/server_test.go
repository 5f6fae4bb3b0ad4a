package join

import (
	"io"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/control"
)

// The text is what any other version sends, and what follows it is not the greeting's to read.
func TestAnotherVersionIsNamed(t *testing.T) {
	from := strings.NewReader(`"goshmem 9.0.0 (protocol 99)" 1 2 8 "b \"2\"" 5` + "\nmore")
	g, err := readGreeting(struct{ io.Reader }{from})
	if err != nil || from.Len() != len("more") {
		t.Fatalf("read %+v, with %d bytes left: %v", g, from.Len(), err)
	}
	s := &server{dialer: &dialer{greeting: greeting{version: control.Version, nodes: 2, pes: 8}}, members: make([]member, 2)}
	want := `node 1 (b "2") is of goshmem 9.0.0 (protocol 99), and node 0 of ` + control.Version + ": give all nodes the same build"
	if got := s.misfit(g, g.host); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
