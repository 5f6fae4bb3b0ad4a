//go:build libshmem

package main

// #include "bridge.h"
import "C"

import (
	"fmt"
	"os"
	"path"
	"runtime/debug"
	"strings"
	"time"
	"unsafe"

	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/launch"
	"github.com/goshmem/goshmem/pgas"
)

// program tells reports what the calling thread of the C program is doing.
type program struct{}

func (program) Site() uintptr { return uintptr(C.current_call().site) }

func (program) Line(site uintptr) string { return sourceLine(site) }

func (program) Describe() string {
	var arguments [160]C.char
	C.describe_current_call(&arguments[0], C.size_t(len(arguments)))
	return routine() + C.GoString(&arguments[0])
}

func routine() string {
	return strings.TrimSuffix(C.GoString(C.current_call().routine), "_") // which Fortran adds
}

// currentCall returns, for instance, "shmem_free at ring.c:66".
func currentCall() string {
	if site := (program{}).Site(); site != 0 {
		return routine() + " at " + path.Base(sourceLine(site))
	}
	return routine()
}

//export go_fail
func go_fail(reason *C.char) { fail(C.GoString(reason)) }

// fail ends the job in the name of the current call.
func fail(reason string) {
	cause := currentCall() + ": " + strings.TrimPrefix(reason, diag.Prefix)
	if job.Current == nil {
		joinToFail(cause)
	}
	job.Current.Fail(cause)
}

func failf(format string, args ...any) { fail(fmt.Sprintf(format, args...)) }

// joinToFail joins the job for a PE that fails before shmem_init, so that one PE reports
// the mistake and not each. It waits for PEs that are slow to start, but not for ever for those that compute.
func joinToFail(cause string) {
	const patience = 5 * time.Second
	alone := func() {
		diag.Say(cause)
		os.Exit(launch.StatusFailed)
	}
	timer := time.AfterFunc(patience, alone)
	_, err := pgas.Init()
	timer.Stop()
	if err != nil {
		alone()
	}
}

func failToStart(err error) {
	fmt.Fprintln(os.Stderr, err)
	os.Exit(launch.StatusFailed)
}

// reportPanic is deferred by the exports that can panic, since a Go trace means nothing
// to the author of a C program.
func reportPanic() {
	switch cause := recover().(type) {
	case nil:
	case interface{ Addr() uintptr }:
		failf("segmentation fault at address %#x: a buffer is invalid, read-only or too short", cause.Addr())
	default:
		fail(strings.ReplaceAll(fmt.Sprint(cause), "goroutine", "thread"))
	}
}

// buffer returns memory of the program's. A fault in it becomes a panic, for reportPanic.
func buffer(address C.uintptr_t, size C.size_t) []byte {
	const firstMappable = 4096 // the runtime throws if it finds a pointer below this
	if size == 0 {
		return nil
	}
	if address < firstMappable || int(size) < 0 || address+size < address {
		failf("no buffer of %d bytes can lie at address %#x", size, address)
	}
	debug.SetPanicOnFault(true)
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size)
}
