package main

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/goshmem/goshmem/atomics"
	"github.com/goshmem/goshmem/pgas"
	"github.com/goshmem/goshmem/pgas/collective"
	"github.com/goshmem/goshmem/pgas/msg"
)

// talks are jobs that work, and say something.
var talks = map[string]body{
	"hello": func(pe *pgas.PE) {
		dir, _ := os.Getwd()
		sum := collective.ReduceValue(pe.World(), collective.Sum, pe.Rank())
		fmt.Printf("PE %d of %d: sum %d, procs %d, cores %d, args %q, in %s\n",
			pe.Rank(), pe.Size(), sum, runtime.GOMAXPROCS(0), runtime.NumCPU(), flag.Args()[1:], dir)
	},
	"long-lines": func(pe *pgas.PE) {
		for _, out := range []*os.File{os.Stdout, os.Stderr, os.Stdout} {
			line := strings.Repeat(fmt.Sprint(pe.Rank()), 1<<20) + "\n"
			for piece := range slices.Chunk([]byte(line), 100000) {
				_, err := out.Write(piece)
				must(err)
			}
		}
	},
	"prompt": func(pe *pgas.PE) {
		if pe.Rank() == 0 {
			fmt.Print("name? ")
		}
		name, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		pe.Barrier()
		fmt.Printf("PE %d read %q\n", pe.Rank(), name)
	},
	"redraw": meter("\rstep", 5000),
	"name": func(*pgas.PE) {
		name, _ := os.ReadFile("/proc/self/comm")
		fmt.Print("named ", string(name))
	},
	"endless": func(pe *pgas.PE) {
		for {
			fmt.Println("PE", pe.Rank())
		}
	},
	"child": func(*pgas.PE) {
		self, err := os.Executable()
		must(err)
		child := exec.Command("sh", "-c", `"$0" size; ls -l /proc/self/fd/ | grep goshmem; env | grep -e ^PGAS_ -e ^PMI_FD -e ^GOMAXPROCS=.; :`, self)
		child.Stdout = os.Stdout
		must(child.Run())
	},
	// As Python does, it gives its child the environment with which it was started.
	"child-of-a-copy": func(*pgas.PE) {
		self, err := os.Executable()
		must(err)
		original, err := os.ReadFile("/proc/self/environ")
		must(err)
		child := exec.Command("sh", "-c", `"$0" size && "$0" -n 2 hello`, self)
		child.Env, child.Stdout, child.Stderr = strings.Split(strings.TrimSuffix(string(original), "\x00"), "\x00"), os.Stdout, os.Stderr
		must(child.Run())
	},
	// The grandchild holds our output open until its input, the test's pipe, closes.
	"grandchild": func(*pgas.PE) {
		child := exec.Command("cat")
		child.Stdin, child.Stdout = os.Stdin, os.Stdout
		must(child.Start())
		fmt.Print("started")
	},
	"inherited": func(*pgas.PE) {
		_, err := io.Copy(os.Stdout, os.NewFile(3, "inherited"))
		must(err)
	},
	"fill": func(pe *pgas.PE) {
		a, err := pgas.Alloc[byte](pe, 256<<20/pe.Size())
		if err != nil {
			fmt.Println(err)
			a = pgas.Make[byte](pe, 1<<20)
		}
		for page := range slices.Chunk(a.Local(), os.Getpagesize()) {
			page[0] = 1
		}
		fmt.Println("filled", a.Len())
	},
	"lost-message": func(pe *pgas.PE) {
		if pe.Rank() == 1 {
			msg.Send(pe.World(), []int32{1, 2}, 0, 5)
			msg.Isend(pe.World(), make([]int, 9999), 0, 6)
		}
	},
	"many-events": func(pe *pgas.PE) {
		for range 70000 {
			pe.Barrier()
		}
	},
	"traffic": func(pe *pgas.PE) {
		a := pgas.Make[int](pe, 100).On((pe.Rank() + 1) % pe.Size())
		a.Put(make([]int, 100))
		a.At(0).Put(atomics.FetchAdd(a.At(1), a.At(2).Get()))
	},
}

// meter has PE 0 keep a line open, by writing text again and again, until PE 1 has
// written its log.
func meter(text string, lines int) body {
	return func(pe *pgas.PE) {
		if pe.Rank() == 0 {
			fmt.Print(text)
			go func() {
				for range time.Tick(20 * time.Millisecond) {
					fmt.Print(text)
				}
			}()
		}
		pe.Barrier()
		if pe.Rank() == 1 {
			for range lines {
				fmt.Println(strings.Repeat("x", 999))
			}
		}
	}
}

// passRound sends a message to the next PE, and fails unless the first to come has the same tag.
func passRound(pe *pgas.PE, tag int) {
	msg.Send(pe.World(), []int{tag}, (pe.Rank()+1)%pe.Size(), tag)
	status, err := msg.Recv(pe.World(), []int{0}, msg.AnySource, msg.AnyTag)
	must(err)
	if status.Tag != tag {
		panic("got a message from before Finalize")
	}
}
