package main

import (
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
)

func init() {
	// These two are a PE's descendants, and in no job.
	switch os.Args[len(os.Args)-1] {
	case "leave-orphans":
		for range 5 {
			must(exec.Command("/proc/self/exe", "be-an-orphan").Start())
		}
		os.Exit(0)
	case "be-an-orphan":
		os.Exit(0)
	}

	talks["nodes"] = func(pe *pgas.PE) {
		host, err := os.Hostname()
		must(err)
		sum := collective.ReduceValue(pe.World(), collective.Sum, pe.Rank())
		fmt.Printf("PE %d of %d on %s: %d on its node, sum %d\n", pe.Rank(), pe.Size(), host, pe.Shared().Size(), sum)
	}
	talks["orphans"] = func(*pgas.PE) {
		must(exec.Command("/proc/self/exe", "leave-orphans").Run())
		if _, err := os.Stat("/bin/sh"); err != nil {
			fmt.Printf("left orphans to process %d, with no shell\n", os.Getppid())
		}
		time.Sleep(time.Hour)
	}
}
