package test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/groupsync"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/internal/team"
	"github.com/goshmem/goshmem/internal/testkit"
)

// cLayers orders the modules of c/libshmem, lowest first. A module is a .c file and its header,
// and may use only modules of earlier layers. Each word is a pattern for filepath.Match.
var cLayers = []string{
	"api shared table raw",
	"bridge *_table",
	"base",
	"job thread leaks sysmon valgrind",
	"call",
	"statics park remote",
	"fork memory order step",
	"load team wait",
	"atomic collective",
	"rma lock exit",
	"process",
	"life",
	"fortran",
}

func TestCLayers(t *testing.T) {
	t.Parallel()
	module := func(name string) string { return strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)) }
	layer := func(name string) int {
		found := slices.IndexFunc(cLayers, func(patterns string) bool {
			return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
				matched, _ := filepath.Match(pattern, module(name)) // a bad pattern matches nothing
				return matched
			})
		})
		if found < 0 {
			t.Fatalf("%s has no layer: add it to cLayers", name)
		}
		return found
	}
	mayUse := func(user, used string) bool { return module(user) == module(used) || layer(used) < layer(user) }

	names, _ := filepath.Glob("../c/libshmem/*.[ch]") // the pattern is well formed
	code, definedIn := map[string]string{}, map[string]string{}
	for _, name := range names {
		text, err := os.ReadFile(name)
		testkit.Must(t, err)
		code[name] = regexp.MustCompile(`//.*`).ReplaceAllString(string(text), "")
		for _, m := range regexp.MustCompile(`(?m)^(\w[\w *]*?)(\w+)\([^;{]*\) \{`).FindAllStringSubmatch(code[name], -1) {
			if !regexp.MustCompile(`\b(static|INLINE|EXPORT)\b`).MatchString(m[1]) && m[2] != "DEFINE" {
				definedIn[m[2]] = name
			}
		}
	}
	testkit.Equal(t, "the home of current_call", filepath.Base(definedIn["current_call"]), "call.c")

	for name, text := range code {
		for _, m := range regexp.MustCompile(`#include "(.*)"`).FindAllStringSubmatch(text, -1) {
			if !mayUse(name, m[1]) {
				t.Errorf("%s includes %s, which is not below it", name, m[1])
			}
		}
		// Every file sees the functions that bridge.h declares for Go. A table is part of the file that includes it.
		if module(name) == "bridge" || strings.HasSuffix(name, "_table.h") {
			continue
		}
		for _, m := range regexp.MustCompile(`\b(\w+)\(`).FindAllStringSubmatch(text, -1) {
			if home := definedIn[m[1]]; home != "" && !mayUse(name, home) {
				t.Errorf("%s calls %s of %s, which is not below it", name, m[1], home)
			}
		}
	}
}

// assertions is C source that compiles only if shared.h agrees with Go.
type assertions struct{ strings.Builder }

func (a *assertions) equal(expression string, value any) {
	_, _ = fmt.Fprintf(a, "_Static_assert(%s == %d, \"Go has %[2]d\");\n", expression, value)
}

// layout asserts the size of a C object, and of all that lies in it or that it points to, and the offset of each
// field. Those that are named in unused need only have room.
func (a *assertions) layout(object string, typ reflect.Type, unused ...string) {
	a.equal("sizeof("+object+")", typ.Size())
	offset := func(field string) string { return fmt.Sprintf("__builtin_offsetof(__typeof__(%s), %s)", object, field) }
	switch kind := typ.Kind(); {
	case kind == reflect.Pointer || kind == reflect.Array:
		a.layout(object+"[0]", typ.Elem(), unused...)
	case kind == reflect.Slice:
		a.equal(offset("at"), 0)
		a.equal(offset("length"), reflect.TypeFor[uintptr]().Size())
		a.layout(object+".at[0]", typ.Elem(), unused...)
	case kind == reflect.Struct && typ.PkgPath() != "sync/atomic":
		for i := range typ.NumField() {
			field := typ.Field(i)
			if field.Name == "_" || slices.Contains(unused, typ.Name()+"."+field.Name) {
				continue
			}
			name := strings.ToLower(regexp.MustCompile(`\B[A-Z]`).ReplaceAllString(field.Name, "_$0"))
			a.equal(offset(name), field.Offset)
			a.layout(object+"."+name, field.Type, unused...)
		}
	}
}

func TestCLayout(t *testing.T) {
	t.Parallel()
	var a assertions
	a.WriteString("#include \"bridge.h\"\nextern struct group group;\nextern struct plan plan;\n" +
		"extern struct stream stream;\nextern struct steps steps;\n")
	a.layout("group", reflect.TypeFor[groupsync.Group](), "Flags.later", "Flags.claims")
	a.layout("plan", reflect.TypeFor[park.Plan]())
	a.layout("stream", reflect.TypeFor[rma.Stream]())
	a.layout("steps.activity", reflect.TypeFor[*team.Activity]())
	a.equal("CENTRAL", groupsync.Central)
	a.equal("DISSEMINATION", groupsync.Dissemination)
	a.equal("COUNT_BITS", groupsync.CountBits)
	a.equal("SLEEPING", park.Sleeping)
	a.equal("IDLE", team.Idle)
	a.equal("ACTIVE_IN_C", team.ActiveInC)
	for op := team.Sum; op <= team.Xor; op++ {
		a.equal("FIRST_OPERATOR + OP_"+strings.ToUpper(op.String()), op)
	}
	source := t.TempDir() + "/layout.c"
	testkit.Must(t, os.WriteFile(source, []byte(a.String()), 0o666))
	run(t, needs(t, "cc"), "-fsyntax-only", "-I../c/libshmem", source).ends(0, "^$")
}
