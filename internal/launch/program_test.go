package launch

import (
	"os"
	"strings"
	"testing"
)

func TestReplacedProgramIsRefused(t *testing.T) {
	path := t.TempDir() + "/prog"
	for _, name := range []string{path, path + ".new"} {
		if err := os.WriteFile(name, nil, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	p := programAt(path)
	if err := p.check(); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(path+".new", path); err != nil {
		t.Fatal(err)
	}
	if err := p.check(); err == nil || !strings.Contains(err.Error(), path+" was replaced") {
		t.Errorf("a replaced program gives %v", err)
	}
}
