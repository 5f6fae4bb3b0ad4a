package collective_test

import (
	"testing"

	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
)

// Jobs with more PEs than cores use the central counter, so on a small machine the
// other tests reach dissemination with only two PEs.
func TestOnDissemination(t *testing.T) {
	t.Setenv(testkit.ManyCores, "1")
	t.Run("values", TestValuesAndOperators)
	t.Run("float sums", TestFloatSumsAreTheSameBitsEverywhere)
	t.Run("teams", TestTeamsRunAtOnce)
	t.Run("model", func(t *testing.T) {
		testkit.Sizes(t, func(t *testing.T, pe *pgas.PE) {
			testkit.Equal(t, "oversubscribed", job.Current.Oversubscribed, false)
			collective.SetSlotSize(1024)
			randomSequence(t, pe, testkit.Rounds(300), 1000)
		}, 3, 9, 20)
	})
}
