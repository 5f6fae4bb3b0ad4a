//go:build libshmem

package main

// #include "bridge.h"
import "C"

import (
	"fmt"
	"time"
	"unsafe"

	"github.com/goshmem/goshmem/internal/job"
	"github.com/goshmem/goshmem/internal/mem"
	"github.com/goshmem/goshmem/internal/park"
	"github.com/goshmem/goshmem/internal/rma"
)

// exitNotice is how shmem_global_exit has a PE flush its output: see exit.c.
type exitNotice struct {
	flushed uint64
	asked   park.EventcountStorage
}

// noticeSize is a multiple of any page size, since the statics follow.
const noticeSize = 64 << 10

func noticeOf(pe int) *exitNotice {
	return mem.At[exitNotice](segment(pe)[job.Current.Stride-job.Statics+directorySize:][:noticeSize])
}

// exitWords makes the caller's exit thread a waiter, so that the first notification wakes it.
func exitWords() C.struct_exit_words {
	notice := noticeOf(job.Current.Rank)
	asked := notice.asked.Eventcount()
	asked.ParkUnless(func() bool { return true }, 0)
	_, futex := asked.Words()
	return C.struct_exit_words{wakeups: (*C.uint32_t)(unsafe.Pointer(futex)), flushed: (*C.uint64_t)(&notice.flushed)}
}

func exitReport(status C.int) string {
	if status == 0 {
		return ""
	}
	return fmt.Sprintf("PE %d called %s, with status %d", job.Current.Rank, currentCall(), status)
}

//export go_record_exit
func go_record_exit(status C.int) { job.Current.Area.Abort.Claim(int(status), exitReport(status)) }

//export go_exit
func go_exit(status C.int) { job.Current.End(int(status), exitReport(status)) }

//export go_flush_job
func go_flush_job() {
	flushed := make(chan struct{})
	go func() {
		flushAll(job.Current)
		C.flush_idle_files() // in case the exit handlers were cut short
		close(flushed)
	}()
	select {
	case <-flushed:
	case <-time.After(C.EXIT_SECONDS * time.Second):
	}
}

func flushAll(j *job.Job) {
	for pe := range j.Size {
		if pe != j.Rank {
			j.RMA.Notify(pe, noticeOf(pe).asked.Eventcount())
		}
	}
	for pe := range j.Size {
		for j.RMA.Exchange(pe, &noticeOf(pe).flushed, rma.Atomic{Op: rma.Load}) == 0 {
			time.Sleep(time.Millisecond)
		}
	}
}
