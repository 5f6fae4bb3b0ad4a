//go:build libshmem

package main

// #include "bridge.h"
import "C"

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"unsafe"
)

// A frame has room for the arguments of every call in it, even of one that is never made.
// One of over half a stack's size makes Go double the stack to that size, and touches none of it.
// scripts/install sets gcshrinkstackoff, so that the stack stays so. Both are details of the
// runtime: ../testdata/process.c and loaded.c fail if a release of Go changes them.
type ballast [C.HANDLER_STACK/2 + 1]byte

var (
	noBallast *ballast
	carry     func(ballast)
)

// A thread of the program keeps its goroutine from one call to the next.
//
//export go_grow_stack
func go_grow_stack() {
	if carry != nil {
		carry(*noBallast)
	}
}

// Go has a copy of the environment, from when the library was loaded. This brings it up to date.
//
//export go_read_environment
func go_read_environment(environ **C.char) {
	current := map[string]string{}
	for ; environ != nil && *environ != nil; environ = (**C.char)(unsafe.Add(unsafe.Pointer(environ), unsafe.Sizeof(environ))) {
		name, value, _ := strings.Cut(C.GoString(*environ), "=")
		if _, repeated := current[name]; !repeated {
			current[name] = value
		}
	}
	if procs, err := strconv.Atoi(current["GOMAXPROCS"]); err == nil && current["GOMAXPROCS"] != os.Getenv("GOMAXPROCS") {
		runtime.GOMAXPROCS(procs)
	}

	// These calls reach C's environment too, and leave it as it is. They fail only for a name that no setting has.
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if _, set := current[name]; !set {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range current {
		if old, set := os.LookupEnv(name); !set || old != value {
			_ = os.Setenv(name, value)
		}
	}
}
