// Command vet runs the analyzers of go vet on source alone. go vet would first compile all that a
// package imports, which for another platform takes ten times as long.
package main

import (
	"golang.org/x/tools/go/analysis/multichecker"
	"golang.org/x/tools/go/analysis/suite/vet"
)

func main() { multichecker.Main(vet.Suite...) }
