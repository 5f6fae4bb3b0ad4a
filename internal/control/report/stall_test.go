package report

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/host"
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

func TestAPEThatMayNotHaveRunDelaysTheReport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		area, start, stop := newArea(t), time.Now(), make(chan struct{})
		var waiting diag.WaitSnapshot
		waiting.Waits[0].Since = int64(host.Now())
		area.Refresh = func() shm.Reach {
			waiting.SeenAt = int64(host.Now())
			area.Waits[0].Restore(waiting)
			if time.Since(start) < 9*time.Second {
				area.Waits[1].Restore(waiting)
			}
			return shm.AllAnswered
		}
		var reports []time.Duration
		time.AfterFunc(time.Minute, func() { close(stop) })
		Monitor(area, nil, stop, func(string) { reports = append(reports, time.Since(start)) })
		if !slices.Equal(reports, []time.Duration{15 * time.Second}) {
			t.Errorf("reports came after %v", reports)
		}
	})
}

func TestWaitsThatSpanASilenceAreNoStallUntilTCPHasRecovered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		area, start, stop := newArea(t), time.Now(), make(chan struct{})
		waiting := diag.WaitSnapshot{State: diag.Working + 1}
		waiting.Waits[0].Since, waiting.Waits[0].What = int64(host.Now()), "Barrier"
		for pe := range area.Waits {
			area.Waits[pe].Restore(waiting)
		}
		area.Refresh = func() shm.Reach {
			if time.Since(start) < 25*time.Second {
				return shm.SomeLate
			}
			return shm.AllAnswered
		}
		var reports []time.Duration
		time.AfterFunc(5*time.Minute, func() { close(stop) })
		Monitor(area, nil, stop, func(string) { reports = append(reports, time.Since(start)) })
		if !slices.Equal(reports, []time.Duration{time.Minute}) { // 25 s, as long again, and the stall time
			t.Errorf("reports came after %v", reports)
		}
	})
}
