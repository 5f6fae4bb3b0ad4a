package report

import (
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/shm"
)

func newArea(t *testing.T) *shm.Area {
	area, err := shm.Create(2, config.Defaults(), false)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(area.Close)
	return area
}

func TestTableTellsThatAPEHasNoWait(t *testing.T) {
	if table, allWait := Table(newArea(t), nil); allWait || !strings.Contains(table, "PEs 0-1  not yet in Init") {
		t.Errorf("got %t, with\n%s", allWait, table)
	}
}
