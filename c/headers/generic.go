package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// typedName matches the routines for C's own types. Those for int32_t and the like would
// repeat one of them in a _Generic or among overloads.
var typedName = regexp.MustCompile(`^shmem_(ctx_)?([su]?char|u?short|u?int|u?long|u?longlong|float|double|longdouble|complex[fd])_(\w+)$`)

// typeList names the list in generic.h that has these types. All but two differ in length.
func typeList(types []string) string {
	if len(types) == 8 && slices.Contains(types, "float") {
		return "ATOMIC_TYPES"
	}
	return map[int]string{6: "ATOMIC_INTEGERS", 8: "WAIT_TYPES", 11: "INTEGERS", 14: "RMA_TYPES", 16: "NUMBERS"}[len(types)]
}

// family is the routines that one generic name stands for.
type family struct {
	operation string
	types     []string
	selector  string // the macro of generic.h that picks among them
}

// typeGeneric returns the generic names: macros for C11, and overloads for C++.
func typeGeneric(routines []routine) string {
	var families []*family
	var macros, overloads strings.Builder
	for _, r := range routines {
		overloads.WriteString(forStdComplex(r, r.name))
		m := typedName.FindStringSubmatch(r.name)
		if m == nil || strings.HasSuffix(r.name, "_to_all") {
			continue
		}
		withContext, typeName, operation := m[1] != "", m[2], m[3]
		i := slices.IndexFunc(families, func(f *family) bool { return f.operation == operation })
		if i < 0 {
			i, families = len(families), append(families, &family{operation: operation, selector: "FIRST"})
		}
		switch f := families[i]; {
		case withContext:
			f.selector = "CTX"
		case strings.HasPrefix(r.parameters, "shmem_team_t"):
			f.selector = "SECOND"
			fallthrough
		default:
			f.types = append(f.types, typeName)
		}
		if generic := (routine{r.result, "shmem_" + operation, r.parameters, ""}); !slices.Contains(routines, generic) {
			overloads.WriteString(overload(generic, r.name) + forStdComplex(generic, r.name))
		}
	}
	for _, f := range families {
		fmt.Fprintf(&macros, "#define shmem_%s(...) SHMEM_BY_%s_(SHMEM_%s_, _%[1]s, __VA_ARGS__)\n", f.operation, f.selector, typeList(f.types))
	}
	overloads.WriteString(overload(routine{"int ", "shmem_sync", "shmem_team_t team", ""}, "shmem_team_sync"))
	for _, verb := range []string{"set", "add"} {
		overloads.WriteString(overload(routine{"void ", "shmem_signal_" + verb, "shmem_ctx_t ctx, uint64_t *sig_addr, uint64_t signal, int pe", ""}, "shmem_ctx_signal_"+verb))
	}
	return "#ifdef __cplusplus\n\n/* The type-generic names, as overloads. */\n\n" + overloadPrefix + "extern \"C++\" {\n" + overloads.String() +
		"}\n\n#elif defined __STDC_VERSION__ && __STDC_VERSION__ >= 201112L\n\n" + genericSupport + macros.String() + "\n#endif\n"
}

// An overload is always inlined, so that a report can name the line that called it.
const overloadPrefix = "#define SHMEM_OVERLOAD_ __extension__ inline __attribute__((__always_inline__))\n"

var parameterName = regexp.MustCompile(`\w+(, |$)`)

func overload(r routine, target string) string {
	arguments := strings.Join(parameterName.FindAllString(r.parameters, -1), "")
	return fmt.Sprintf("SHMEM_OVERLOAD_ %s%s(%s) { return %s(%s); }\n", r.result, r.name, r.parameters, target, arguments)
}

var complexPointer = regexp.MustCompile(`(float|double) _Complex \*`)

// forStdComplex overloads a routine on complex numbers, and no other, for std::complex, which Open MPI's header
// has programs pass. It is a template so that shmem.h need not bring <complex> into every program.
func forStdComplex(r routine, target string) string {
	if !complexPointer.MatchString(r.parameters) {
		return ""
	}
	arguments := strings.Split(r.parameters, ", ")
	for i, parameter := range arguments {
		name := parameterName.FindString(parameter)
		arguments[i] = name
		if complexPointer.MatchString(parameter) {
			arguments[i] = fmt.Sprintf("reinterpret_cast<%s>(%s)", strings.TrimSuffix(parameter, name), name)
		}
	}
	return fmt.Sprintf("__extension__ template <template <typename> class Complex> inline __attribute__((__always_inline__)) %s%s(%s) { return %s(%s); }\n",
		r.result, r.name, complexPointer.ReplaceAllString(r.parameters, "Complex<$1> *"), target, strings.Join(arguments, ", "))
}
