package dist_test

import (
	"context"
	"fmt"
	"log"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/dist"
)

// Each PE asks the next. The handlers only read the map, so they need no lock.
func ExampleService() {
	pe, err := pgas.Init()
	if err != nil {
		log.Fatal(err)
	}
	capitals := map[string]string{"Peru": "Lima"}
	atlas := dist.NewService(pe.World(), func(_ context.Context, _ int, country string) (string, error) {
		if capital, found := capitals[country]; found {
			return capital, nil
		}
		return "", fmt.Errorf("no country %q", country)
	})
	next := (pe.Rank() + 1) % pe.Size()
	fmt.Println(atlas.Call(context.Background(), next, "Peru"))
	_, err = atlas.Call(context.Background(), next, "Atlantis")
	fmt.Println(err)
	if err := atlas.Close(); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Lima <nil>
	// PE 0: no country "Atlantis"
}
