package cluster

import (
	"bytes"
	"encoding/gob"
	"io"
	"path/filepath"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/testkit"
)

// With -copy, a refusal may come while most of the program is still on its way.
func TestRefusingSupervisorSeesTheLogout(t *testing.T) {
	var stream bytes.Buffer
	var unread message = programPiece("the rest")
	testkit.Must(t, gob.NewEncoder(&stream).Encode(&unread))
	s := &supervisor{conn: newConn(&stream, io.Discard, 10*time.Second)}
	s.open(s.conn)

	s.follow(plan{Dir: filepath.Join(t.TempDir(), "missing")})
	<-s.done
	testkit.Equal(t, "why the connection ended", s.err.Error(), io.EOF.Error())
}
