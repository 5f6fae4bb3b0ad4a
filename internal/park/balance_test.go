//go:build linux && !pgasportable

package park

import (
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/host"
)

func TestAPEMovesToTheEmptiestCoreAndStaysUnbound(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer Configure(process.Job)
	cores := host.Cores()
	Configure(Job{PEs: 2 * len(cores), Cores: len(cores), Oversubscribed: true})
	for _, emptiest := range cores {
		var loads coreLoads
		for _, core := range cores {
			loads.of(core).Store(3)
		}
		loads.of(emptiest).Store(0)
		before := loads.counts()

		var b balancer
		b.balance(time.Second, &loads)
		want := slices.Clone(before)
		want[emptiest]++
		if !slices.Equal(loads.counts(), want) {
			t.Errorf("the PE is not counted on core %d alone", emptiest)
		}
		if now := host.Cores(); !slices.Equal(now, cores) {
			t.Fatalf("the PE may now use cores %v, want %v", now, cores)
		}
		var plan Plan
		b.addTo(&plan)
		if plan.Core != emptiest || int(plan.CountedOn.Load()) != emptiest || plan.Load != loads.of(emptiest) {
			t.Errorf("the plan is not for core %d: %+v", emptiest, plan)
		}
		b.leave()
		if int(plan.CountedOn.Load()) == plan.Core {
			t.Error("the plan outlasts parking, so C would never have the PE counted again")
		}
		if !slices.Equal(loads.counts(), before) {
			t.Error("a PE that has parked is still counted")
		}
	}
}

func (l *coreLoads) counts() (counts []int32) {
	for core := range l {
		counts = append(counts, l[core].Load())
	}
	return counts
}
