package test

import (
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/testkit"
)

// layers orders the packages, lowest first, as docs/architecture.md draws them. A
// package may import only from earlier layers. Each word is a pattern for path.Match.
var layers = []string{
	"internal/inline",
	"internal/config",
	"internal/host internal/executable",
	"internal/alloc",
	"internal/mem",
	"internal/diag",
	"internal/profile",
	"internal/park",
	"internal/rma/*", // the transports
	"internal/rma",
	"internal/handle",
	"internal/groupsync",
	"internal/control/failure",
	"internal/shm",
	"internal/control/*",
	"internal/control",
	"internal/bootstrap",
	"internal/launch",
	"internal/agent",
	"internal/join",
	"internal/job",
	"internal/team",
	"internal/heap",
	"symheap",
	"atomics wait",
	"barrier",
	"pgas/internal/*",
	"pgas",
	"pgas/*/internal/*",
	"pgas/collective pgas/msg pgas/pario pgas/pgastest",
	"pgas/dist",
	"pgas/npy",
	"internal/testkit",
	"cmd/pgasrun/internal/hostlist",
	"cmd/pgasrun/internal/cluster",
	"c/* cmd/* examples/* bench bench/* test test/* .ci/*",
}

func layerOf(t *testing.T, pkg string) int {
	for layer, patterns := range layers {
		for pattern := range strings.FieldsSeq(patterns) {
			if matched, _ := path.Match(pattern, pkg); matched { // a bad pattern matches nothing
				return layer
			}
		}
	}
	t.Fatalf("package %s has no layer: add it to layers and to docs/architecture.md", pkg)
	return 0
}

var mayBeUnsafe = []string{
	"internal/handle/access.go", "internal/handle/handle.go", "internal/host/host_linux.go", "internal/mem/race_on.go", "internal/mem/stack.go", "internal/mem/view.go",
	"internal/park/futex_linux.go", "internal/park/table.go", "internal/rma/ofi/fabric.go", "internal/shm/mapping.go",
	"pgas/internal/codec/address.go", "pgas/internal/codec/codec_test.go",
}

func isInternal(pkg string) bool { return strings.Contains("/"+pkg, "/internal/") }

func TestImports(t *testing.T) {
	t.Parallel()
	var usesUnsafe []string
	for name := range sources {
		pkg := path.Dir(name)
		layer := layerOf(t, pkg)
		inLibrary := layer < layerOf(t, "internal/testkit")
		if path.Ext(name) == ".s" {
			testkit.Equal(t, name+" is in an internal package", isInternal(pkg), true)
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), "../"+name, nil, parser.ImportsOnly)
		testkit.Must(t, err)
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			own, isOwn := strings.CutPrefix(imported, diag.Module+"/")
			isForeign := !isOwn && strings.Contains(imported, ".")
			switch {
			case imported == "unsafe" && pkg == "c/libshmem": // cgo throughout
			case imported == "unsafe":
				usesUnsafe = append(usesUnsafe, name)
			case strings.HasSuffix(name, "_test.go"):
			case isOwn && strings.HasPrefix(own, "internal/rma/") && pkg != "internal/rma":
				t.Errorf("%s names the transport %s, which only package rma may", name, own)
			case isOwn && layerOf(t, own) >= layer:
				t.Errorf("%s imports %s, which is not below it", name, own)
			case isOwn && isInternal(own) && (strings.HasPrefix(pkg, "examples") || strings.HasPrefix(pkg, "bench")):
				t.Errorf("%s may use only the public API, and imports %s", name, own)
			case inLibrary && !isInternal(pkg) && (isForeign || imported == "syscall"):
				t.Errorf("%s imports %s, which belongs in an internal package", name, imported)
			case inLibrary && isForeign && !regexp.MustCompile(`^golang.org/x/sys/|/mmap-go$`).MatchString(imported):
				t.Errorf("%s adds %s to the library's dependencies", name, imported)
			}
		}
	}
	slices.Sort(usesUnsafe)
	testkit.Equal(t, "the files that use unsafe", usesUnsafe, mayBeUnsafe)
}
