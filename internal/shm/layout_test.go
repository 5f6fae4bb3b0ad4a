//go:build long

package shm

import (
	"flag"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/mem"
)

var recordLayout = flag.Bool("record-layout", false, "write the record of a new layoutVersion")

// TestLayout compares every structure in shared memory with the record for layoutVersion.
// A type or field may be renamed. The test cannot see a change in what a value means.
func TestLayout(t *testing.T) {
	if mem.RaceEnabled {
		t.Skip("it reads the source as the plain build has it, and is slow under the race detector")
	}
	now, name := sharedLayout(t), fmt.Sprintf("testdata/layout%d.txt", layoutVersion)
	now["sections"] = sectionOffsets(t)
	text, err := os.ReadFile(name)
	if os.IsNotExist(err) && *recordLayout {
		text = []byte(now.String())
		err = os.WriteFile(name, text, 0o666)
	}
	if err != nil {
		t.Fatalf("%v: run `go test -tags long ./internal/shm -record-layout`, and delete the old record", err)
	}
	recorded := layout{}
	for line := range strings.Lines(string(text)) {
		field, shape, _ := strings.Cut(strings.TrimSpace(line), " ")
		recorded[field] = shape
	}
	if changes := recorded.changesTo(now); changes != nil {
		t.Errorf("shared memory has changed, so raise layoutVersion:\n%s", strings.Join(changes, "\n"))
	}
}

// sectionOffsets describes where the parts of a small job's control area lie.
func sectionOffsets(t *testing.T) string {
	a, err := Create(3, config.Settings{Profile: true}, false)
	if err != nil {
		t.Fatal(err)
	}
	defer a.Close()
	var offsets []int
	for _, section := range [][]byte{
		mem.Bytes(mem.One(a.Start)), mem.Bytes(a.members), mem.Bytes(a.hostOf), mem.Bytes(a.queues), mem.Bytes(a.Eventcounts), mem.Bytes(a.World), mem.Bytes(a.Waits),
		mem.Bytes(a.gatherSlots), a.journals,
	} {
		offset, _ := mem.Within(a.region.Bytes, section)
		offsets = append(offsets, offset)
	}
	return fmt.Sprint(offsets, " of ", a.size)
}

// layout maps the name of each structure, and of each of its fields, to its shape.
type layout map[string]string

func (l layout) String() (text string) {
	for _, name := range slices.Sorted(maps.Keys(l)) {
		text += name + " " + l[name] + "\n"
	}
	return text
}

// changesTo lists the differences. A new name with the shape of a lost one is a renaming.
func (l layout) changesTo(now layout) (changes []string) {
	lost := map[string][]string{} // names by shape
	for name, shape := range l {
		if now[name] == "" {
			lost[shape] = append(lost[shape], name)
		}
	}
	for name, shape := range now {
		switch old := l[name]; {
		case old == shape:
		case old != "":
			changes = append(changes, fmt.Sprintf("%s was %s and is %s", name, old, shape))
		case len(lost[shape]) > 0:
			lost[shape] = lost[shape][1:]
		default:
			changes = append(changes, name+" is new")
		}
	}
	for _, name := range slices.Concat(slices.Collect(maps.Values(lost))...) {
		changes = append(changes, name+" is gone")
	}
	slices.Sort(changes)
	return changes
}

// sharedLayout finds the shared structures, so that nobody has to keep a list. Shared
// memory gets a type only through the library's generic functions, such as mem.At and
// team.Exchange. So they are the pointer-free structures among those type arguments.
// That may take in a private structure too, which errs on the safe side. Most are
// unexported types of other packages, which package reflect could not reach.
func sharedLayout(t *testing.T) layout {
	list := exec.Command("go", "list", "-export", "-deps", "-f", `{{.ImportPath}}|{{.Export}}|{{.Dir}}|{{join .GoFiles "|"}}`,
		"../../pgas/collective", "../../pgas/msg", "../../pgas/pario", "../../barrier")
	list.Stderr = os.Stderr
	packages, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	found, exports, fset := layout{}, map[string]string{}, token.NewFileSet()
	checker := types.Config{Importer: importer.ForCompiler(fset, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })}
	for line := range strings.Lines(string(packages)) { // dependencies come first
		fields := strings.Split(strings.TrimSpace(line), "|")
		path, dir, names := fields[0], fields[2], fields[3:]
		exports[path] = fields[1]
		if !strings.HasPrefix(path, diag.Module) {
			continue
		}
		var files []*ast.File
		for _, name := range names {
			file, err := parser.ParseFile(fset, filepath.Join(dir, name), nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			files = append(files, file)
		}
		info := types.Info{Instances: map[*ast.Ident]types.Instance{}, Uses: map[*ast.Ident]types.Object{}}
		if _, err := checker.Check(path, fset, files, &info); err != nil {
			t.Fatal(err)
		}
		for name, instance := range info.Instances {
			if f, ok := info.Uses[name].(*types.Func); ok && strings.HasPrefix(f.Pkg().Path(), diag.Module) {
				found.addPlain(instance.TypeArgs)
			}
		}
	}
	return found
}

func (l layout) addPlain(arguments *types.TypeList) {
	for typ := range arguments.Types() {
		if isPlain(typ) {
			l.add(typ)
		}
	}
}

// isPlain reports whether a type is concrete and free of pointers.
func isPlain(typ types.Type) bool {
	switch typ := typ.Underlying().(type) {
	case *types.Basic:
		return typ.Info()&(types.IsNumeric|types.IsBoolean) != 0
	case *types.Array:
		return isPlain(typ.Elem())
	case *types.Struct:
		return !slices.ContainsFunc(slices.Collect(typ.Fields()), func(f *types.Var) bool { return !isPlain(f.Type()) })
	}
	return false
}

var sizes = types.SizesFor("gc", "amd64")

// add records the structures in a plain type, and returns the type's shape.
func (l layout) add(typ types.Type) (shape string) {
	name := types.TypeString(typ, (*types.Package).Name)
	switch under := typ.Underlying().(type) {
	case *types.Array:
		shape = fmt.Sprintf("[%d]%s", under.Len(), l.add(under.Elem()))
		if _, named := typ.(*types.Named); named {
			l[name] = shape
		}
	case *types.Struct:
		if strings.HasPrefix(name, "atomic.") {
			return name
		}
		shape, name = fmt.Sprint("struct of ", sizes.Sizeof(typ)), strings.ReplaceAll(name, " ", "")
		l[name] = shape
		fields := slices.Collect(under.Fields())
		for i, offset := range sizes.Offsetsof(fields) {
			if fields[i].Name() != "_" {
				l[name+"."+fields[i].Name()] = fmt.Sprint(l.add(fields[i].Type()), " at ", offset)
			}
		}
	default:
		shape = types.Typ[under.(*types.Basic).Kind()].Name() // so byte is uint8
	}
	return shape
}
