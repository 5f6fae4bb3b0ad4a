package diag

import (
	"fmt"
	"os"
)

// Prefix starts each of the library's own messages.
const Prefix = "pgas: "

// Say prints one of the library's own messages.
func Say(text string) { fmt.Fprintln(os.Stderr, Prefix+text) }
