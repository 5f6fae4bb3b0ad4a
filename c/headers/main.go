// Headers writes the C, C++ and Fortran headers, for scripts/install:
//
//	go run ./c/headers c/libshmem INCLUDE
//
// The preprocessor expands the same tables that define the library's routines, so the two
// cannot disagree, and users get plain prototypes that they can read and search.
package main

import (
	"cmp"
	_ "embed"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

//go:embed generic.h
var genericSupport string

var tables = []struct{ file, title string }{
	{"rma_table.h", "Puts and gets"},
	{"atomic_table.h", "Atomics and signals"},
	{"wait_table.h", "Waits and tests"},
	{"collective_table.h", "Collectives"},
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: headers SOURCE INCLUDE")
	}
	if err := write(os.Args[1], os.Args[2]); err != nil {
		log.Fatal("headers: ", err)
	}
}

func write(source, include string) error {
	untyped, err := os.ReadFile(filepath.Join(source, "api.h"))
	if err != nil {
		return err
	}
	api := string(untyped)
	for _, table := range tables {
		prototypes, err := expand(filepath.Join(source, table.file))
		if err != nil {
			return err
		}
		api += fmt.Sprintf("\n/* %s */\n\n%s", table.title, prototypes)
	}
	routines := parse(api)
	files := map[string]string{
		"shmem.h":  guarded("shmem.h", "OpenSHMEM 1.6.", externC(api)+"\n"+typeGeneric(routines)),
		"pshmem.h": guarded("pshmem.h", "The profiling interface: every routine under a second name.", "#include <shmem.h>\n\n"+externC(profiling(routines))),
		"shmemx.h": guarded("shmemx.h", "Extensions to OpenSHMEM, of which there are none.", "#include <shmem.h>\n"),
		"shmem.fh": fortran(api),
	}
	if err := os.MkdirAll(filepath.Join(include, "mpp"), 0o777); err != nil {
		return err
	}
	for _, name := range []string{"shmem.h", "pshmem.h", "shmemx.h"} { // where older programs look
		files["mpp/"+name] = fmt.Sprintf("#include \"../%s\"\n", name)
	}
	files["mpp/shmem.fh"] = files["shmem.fh"]
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(include, name), []byte(text), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// expand returns the prototypes of a table's routines, one on each line.
func expand(table string) (string, error) {
	words := append(strings.Fields(cmp.Or(os.Getenv("CC"), "cc")), "-E", "-P", "-DROUTINE(result,name,parameters,...)=result name parameters;", "-x", "c", table)
	preprocess := exec.Command(words[0], words[1:]...)
	preprocess.Stderr = os.Stderr
	output, err := preprocess.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w", words[0], err)
	}
	oneLine := strings.Join(strings.Fields(string(output)), " ") + " "
	return strings.NewReplacer("; ", ";\n", " (", "(").Replace(oneLine), nil
}

type routine struct{ result, name, parameters, attributes string }

var prototype = regexp.MustCompile(`(?m)^([a-z][\w ]* \*?)(\w+)\(([^)]*)\)(.*);`)

func parse(api string) (routines []routine) {
	for _, m := range prototype.FindAllStringSubmatch(api, -1) {
		routines = append(routines, routine{m[1], m[2], strings.Join(strings.Fields(m[3]), " "), m[4]})
	}
	return routines
}

func guarded(name, title, body string) string {
	guard := "GOSHMEM_" + strings.ToUpper(strings.ReplaceAll(name, ".", "_"))
	return fmt.Sprintf("/* %s Part of goshmem. */\n#ifndef %s\n#define %[2]s\n\n%s\n#endif\n", title, guard, body)
}

// externC leaves the #include lines that start a text outside.
func externC(text string) string {
	includes := regexp.MustCompile(`^(#include.*\n)*\n?`).FindString(text)
	text = regexp.MustCompile(`(?m)^.*(_Complex|long long)`).ReplaceAllString(text[len(includes):], "__extension__ $0") // C89 has neither
	return includes + "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n" + text + "\n#ifdef __cplusplus\n}\n#endif\n"
}

func profiling(routines []routine) string {
	var text strings.Builder
	for _, r := range routines {
		fmt.Fprintf(&text, "%sp%s(%s)%s;\n", r.result, r.name, r.parameters, r.attributes)
	}
	return text.String()
}

// fortran declares the constants alone, since programs declare the functions themselves.
// Its lines are valid in both fixed and free form.
func fortran(api string) string {
	var text strings.Builder
	text.WriteString("! OpenSHMEM for Fortran. Part of goshmem.\n")
	for _, m := range regexp.MustCompile(`(?m)^#define (SHMEM_\w+) (\d+|".*")$`).FindAllStringSubmatch(api, -1) {
		kind := "integer"
		if strings.HasPrefix(m[2], `"`) {
			kind = "character(len=SHMEM_MAX_NAME_LEN)"
		}
		fmt.Fprintf(&text, "      %s %s\n      parameter (%[2]s = %s)\n", kind, m[1], m[2])
	}
	return text.String()
}
