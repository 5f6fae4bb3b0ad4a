package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/wait"
)

var pauseEarly = flag.Bool("pause", false, "before Main, wait for a line of input, or its end")

// options returns those that flags ask for, once the flags are parsed.
func options() *[]pgas.Option {
	var opts []pgas.Option
	for name, option := range map[string]func(time.Duration) pgas.Option{"grace": pgas.Grace, "stall": pgas.Stall} {
		flag.Func(name, "the option of this name", func(text string) error {
			d, err := time.ParseDuration(text)
			opts = append(opts, option(d))
			return err
		})
	}
	return &opts
}

var signals = make(chan os.Signal, 16)

func beforeMain(name string) {
	if _, listens := listeners[name]; listens {
		signal.Notify(signals, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGINT, syscall.SIGTERM)
	}
	if *pauseEarly {
		fmt.Println("paused")
		_, _ = bufio.NewReader(os.Stdin).ReadString('\n')
	}
}

// ready speaks once no PE is left in a wait, which a barrier would not ensure.
func ready(pe *pgas.PE) {
	count := pgas.New[int](pe)
	atomics.Add(count.On(0), 1)
	if pe.Rank() == 0 {
		wait.Until(count, wait.EQ, pe.Size())
		fmt.Println("ready")
	}
}

// listeners are jobs that handle signals.
var listeners = map[string]body{
	// Each PE names its signals, up to SIGUSR2.
	"listen": func(pe *pgas.PE) {
		ready(pe)
		for sig := range signals {
			fmt.Printf("PE %d got %d\n", pe.Rank(), sig)
			if sig == syscall.SIGUSR2 {
				return
			}
		}
	},
	"slow-checkpoint": func(pe *pgas.PE) {
		ready(pe)
		<-signals
		if pe.Rank() == 0 {
			time.Sleep(6 * time.Second)
			fmt.Println("saved")
		}
		os.Exit(0)
	},
	"exit-on-signal": func(pe *pgas.PE) {
		ready(pe)
		<-signals
		pe.Exit(0)
	},
	"failed-checkpoint": func(pe *pgas.PE) {
		ready(pe)
		<-signals
		pe.Abort(errors.New("no room"))
	},
}
