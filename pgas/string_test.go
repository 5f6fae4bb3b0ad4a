package pgas_test

import (
	"fmt"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/pgastest"
)

func TestPEsAndTeamsPrint(t *testing.T) {
	pgastest.Run(t, 3, func(t *testing.T, pe *pgas.PE) {
		testkit.Equal(t, "the PE", fmt.Sprint(pe), fmt.Sprintf("PE %d of 3", pe.Rank()))
		testkit.Equal(t, "the world", fmt.Sprint(pe.World()), "world team of 3")

		ends, err := pe.World().SplitStrided(2, -2, 2)
		testkit.Must(t, err)
		ends.Free() // a freed team still prints
		if ends == nil {
			testkit.Equal(t, "no team", ends.String(), "<nil>")
			return
		}
		var id int
		var pes string
		_, err = fmt.Sscanf(ends.String(), "team %d of PEs %s", &id, &pes)
		testkit.Must(t, err)
		testkit.Equal(t, "the members", pes, "0,2")
	})
}
