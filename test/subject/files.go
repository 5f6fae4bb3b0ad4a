package main

import (
	"context"
	"errors"
	"flag"
	"math"
	"sync"
	"time"

	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/msg"
	"github.com/goshmem/goshmem/pgas/pario"
	"github.com/goshmem/goshmem/symheap"
	"github.com/goshmem/goshmem/wait"
)

type file = pario.File[byte]

// fileJobs work in the directory that the second argument names.
var fileJobs = map[string]func(*pgas.PE) error{
	"left-open": func(pe *pgas.PE) error {
		openFile(pe, pario.Create, "data").Ordered().StartWrite(make([]byte, 4<<20))
		openFile(pe, pario.Replace, "draft").Own().StartWrite([]byte("x"))
		return nil
	},
	"left-failing": func(pe *pgas.PE) error {
		openFile(pe, pario.Create, "data").At(math.MaxInt64).StartWrite([]byte("x"))
		return nil
	},
	"left-at-exit": func(pe *pgas.PE) error {
		openFile(pe, pario.Replace, "draft")
		if pe.Rank() == 1 {
			pe.Exit(0)
		}
		return nil
	},
	"error-at-barrier": failPastClose(func(pe *pgas.PE, _ *file) { pe.Barrier() }),
	"error-at-commit":  failPastClose(func(_ *pgas.PE, f *file) { must(f.Commit()) }),
	"error-at-request": failPastClose(func(_ *pgas.PE, f *file) { _, _ = f.Ordered().StartWrite(nil).Wait() }),
	"error-at-recv":    failPastClose(func(pe *pgas.PE, _ *file) { _, _ = msg.Recv(pe.World(), []int{0}, 1, 0) }),
	"error-at-done":    failPastClose(func(_ *pgas.PE, f *file) { <-f.Ordered().StartWrite(nil).Done() }),
	"error-at-helper": failPastClose(func(pe *pgas.PE, _ *file) {
		var helper sync.WaitGroup
		helper.Go(pe.Barrier)
		helper.Wait()
	}),
	"error-beside-close": failPastClose(func(pe *pgas.PE, f *file) {
		if pe.Rank() == 0 {
			_, _ = msg.Recv(pe.World(), []int{0}, 1, 0)
		}
		if err := f.Close(); err != nil {
			pe.Abort(err)
		}
	}),
	"error-at-lock": func(pe *pgas.PE) error {
		lock := pgas.NewLock(pe)
		if pe.Rank() == 1 {
			lock.Lock()
		}
		return failPastClose(func(*pgas.PE, *file) { lock.Lock() })(pe)
	},
	"error-past-many": func(pe *pgas.PE) error {
		for range 100 { // a wait for each would outlast the test's limit
			f := openFile(pe, pario.Replace, "draft")
			defer func() { _ = f.Close() }()
		}
		return failPastClose(func(pe *pgas.PE, _ *file) { pe.Barrier() })(pe)
	},
	"error-left-open": func(pe *pgas.PE) error {
		openFile(pe, pario.Replace, "draft").Own().StartWrite([]byte("x"))
		return errors.New("out of luck")
	},
	"panic-past-close": func(pe *pgas.PE) error {
		f := openFile(pe, pario.Replace, "draft")
		defer func() { _ = f.Close() }()
		if pe.Rank() == 1 {
			panic("burst")
		}
		pe.Barrier()
		return nil
	},
	"close-skipped": func(pe *pgas.PE) error {
		if f := openFile(pe, pario.Replace, "draft"); pe.Rank() == 1 {
			_ = f.Close()
		}
		return nil
	},
	"slow-listener": closeLate(func(pe *pgas.PE, _ symheap.Var[int]) {
		heard := make(chan struct{})
		go func() {
			_, _ = msg.Recv(pe.World(), []int{0}, 1, 0)
			close(heard)
		}()
		<-time.After(lateness)
		msg.Send(pe.World(), []int{0}, 1, 0)
		<-heard
	}),
	"slow-deadline": closeLate(func(_ *pgas.PE, never symheap.Var[int]) {
		ctx, cancel := context.WithTimeout(context.Background(), lateness)
		defer cancel()
		_, _ = wait.UntilContext(ctx, never, wait.EQ, 1)
	}),
	"slow-timer": closeLate(func(_ *pgas.PE, rung symheap.Var[int]) {
		time.AfterFunc(lateness, func() { rung.Put(1) })
		wait.Until(rung, wait.EQ, 1)
	}),
	"slow-own-message": closeLate(func(pe *pgas.PE, _ symheap.Var[int]) {
		time.AfterFunc(lateness, func() { msg.Send(pe.World(), []int{0}, 1, 0) })
		_, _ = msg.Recv(pe.World(), []int{0}, 1, 0)
	}),
	"slow-sender": func(pe *pgas.PE) error {
		f := openFile(pe, pario.Replace, "draft")
		switch pe.Rank() {
		case 0:
			go func() {
				time.Sleep(lateness)
				msg.Send(pe.World(), []int{0}, 1, 0)
			}()
		case 1:
			_, _ = msg.Recv(pe.World(), []int{0}, 0, 0)
		}
		return f.Close()
	},
	"finalize-recovered": func(pe *pgas.PE) (err error) {
		defer func() {
			_ = recover()
			if err = pe.Finalize(); err == nil && pe.Finalize() == nil {
				err = errors.New("the first Finalize did nothing")
			}
		}()
		panic("recovered")
	},
}

const lateness = 3 * time.Second // longer than Close takes to find a deadlock

func openFile(pe *pgas.PE, open func(*pgas.Team, string) (*file, error), name string) *file {
	f, err := open(pe.World(), flag.Arg(1)+"/"+name)
	must(err)
	return f
}

func failPastClose(others func(*pgas.PE, *file)) func(*pgas.PE) error {
	return func(pe *pgas.PE) error {
		f := openFile(pe, pario.Replace, "draft")
		defer func() { _ = f.Close() }()
		if pe.Rank() == 1 {
			return errors.New("out of luck")
		}
		others(pe, f)
		return nil
	}
}

func closeLate(delay func(*pgas.PE, symheap.Var[int])) func(*pgas.PE) error {
	return func(pe *pgas.PE) error {
		f, never := openFile(pe, pario.Replace, "draft"), pgas.New[int](pe)
		if pe.Rank() == 1 {
			delay(pe, never)
		}
		return f.Close()
	}
}
