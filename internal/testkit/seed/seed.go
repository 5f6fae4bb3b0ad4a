// Package seed makes property tests repeatable.
package seed

import (
	"flag"
	"testing"
)

// Rapid runs a package's tests with a fixed seed, which -rapid.seed overrides.
func Rapid(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}
