package bootstrap

import (
	"errors"
	"os"
	"testing"
)

func TestAReportIsUnreadUntilTheLauncherHasAllOfIt(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	_, err = w.WriteString("ab")
	for _, want := range []bool{true, false} {
		_, errRead := r.Read(make([]byte, 1))
		if err = errors.Join(err, errRead); hasUnread(int(w.Fd())) != want {
			t.Errorf("hasUnread is not %t", want)
		}
	}
	if err := errors.Join(err, r.Close(), w.Close()); err != nil {
		t.Fatal(err)
	}
}
