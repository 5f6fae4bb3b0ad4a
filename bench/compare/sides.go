package main

import (
	"context"
	"embed"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

//go:embed peers
var sources embed.FS

// side is one implementation in the comparison. It times workloads, in nanoseconds.
type side struct {
	name    string
	measure func() ([]timing, error)
}

type timing struct {
	workload    string
	nanoseconds float64
}

// peer is a C implementation.
type peer struct {
	name, compiler string
	launcher       []string
	programs       []string
}

func (c config) oversubscribed() bool { return c.pes > runtime.NumCPU() }

// wants reports whether -only leaves any workload that starts with prefix.
func (c config) wants(prefix string) bool {
	return c.only == "" || strings.Contains(","+c.only, ","+prefix)
}

// wantsOtherThan reports whether -only leaves a workload that starts with none of the prefixes.
func (c config) wantsOtherThan(prefixes ...string) bool {
	return slices.ContainsFunc(strings.Split(c.only, ","), func(name string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	})
}

func (c config) peers() []peer {
	openMPI := func(launcher, sharedMemory string) []string {
		words := []string{launcher, "-n", fmt.Sprint(c.pes), "--mca", "btl", "self," + sharedMemory}
		if c.oversubscribed() {
			words = append(words, "--oversubscribe", "--bind-to", "none")
		}
		return words
	}
	var shmem, mpi []string
	inMemory := c.wantsOtherThan("start_to_exit", "write_")
	if inMemory {
		shmem, mpi = append(shmem, "shmem_peer"), append(mpi, "mpi_peer")
	}
	if c.wants("start_to_exit") {
		shmem, mpi = append(shmem, "shmem_empty"), append(mpi, "mpi_empty")
	}
	if c.wants("write_") {
		mpi = append(mpi, "mpi_file_peer")
	}
	peers := []peer{
		{"oshmem4", "oshcc", openMPI("oshrun", "vader"), shmem},
		{"ompi4", "mpicc.openmpi", openMPI("mpirun.openmpi", "vader"), mpi},
	}
	if bin := c.ompi5 + "/bin/"; c.ompi5 != "" {
		peers = append(peers, peer{"oshmem5", bin + "oshcc", openMPI(bin+"oshrun", "sm"), shmem}, peer{"ompi5", bin + "mpicc", openMPI(bin+"mpirun", "sm"), mpi})
	}
	mpich := peer{"mpich", "mpicc.mpich", []string{"mpiexec.hydra", "-iface", "lo", "-bind-to", "core", "-n", fmt.Sprint(c.pes)}, mpi}
	if c.oversubscribed() { // MPICH only spins, so each step would cost it a time slice: time only its start-up
		mpich.programs = slices.DeleteFunc(slices.Clone(mpi), func(program string) bool { return program != "mpi_empty" })
	}
	peers = append(peers, mpich, peer{oursC, c.dir + "/bin/oshcc", []string{c.dir + "/bin/oshrun", "-n", fmt.Sprint(c.pes)}, shmem})
	if c.pes == 2 && !c.oversubscribed() && !c.busy && inMemory {
		peers = append(peers, peer{limit, "gcc", nil, []string{"limit"}})
	}
	return peers
}

// buildPeers returns a side for each program of the peers that are installed.
func (c config) buildPeers(ctx context.Context, peers []peer) (sides []side, err error) {
	for _, p := range peers {
		if _, err := exec.LookPath(p.compiler); err != nil {
			log.Printf("leaving out %s: %s is not installed", p.name, p.compiler)
			continue
		}
		for _, program := range p.programs {
			s, err := c.build(ctx, p, program)
			if err != nil {
				return nil, err
			}
			sides = append(sides, s)
		}
	}
	return sides, nil
}

func (c config) sides(ctx context.Context) ([]side, error) {
	if output, err := c.command(ctx, "scripts/install", c.dir).CombinedOutput(); err != nil {
		log.Printf("cannot build our C library: %v: %s", err, output)
	}
	sides, err := c.buildPeers(ctx, c.peers())
	if err != nil {
		return nil, err
	}
	if c.wants("ring_hop") {
		sides = append(sides, side{channels, func() ([]timing, error) { return channelRing(c.pes), nil }},
			side{sockets, func() ([]timing, error) { return socketRing(c.pes) }})
	}
	return append(sides, c.ourSide(ctx)), c.buildOurs(ctx, "", "bench")
}

// buildOurs builds some of the module's commands into c.dir.
func (c config) buildOurs(ctx context.Context, tags string, commands ...string) error {
	words := []string{"go", "build", "-tags=" + tags, "-o", c.dir + "/"}
	for _, command := range commands {
		words = append(words, "github.com/goshmem/goshmem/"+command)
	}
	if output, err := c.command(ctx, words...).CombinedOutput(); err != nil {
		return fmt.Errorf("build the benchmark, which needs the repository as working directory: %w: %s", err, output)
	}
	return nil
}

func (c config) ourSide(ctx context.Context, launcher ...string) side {
	return side{ours, func() ([]timing, error) {
		command := c.command(ctx, append(launcher, filepath.Join(c.dir, "bench"), "-n", fmt.Sprint(c.pes), "-only", c.only)...)
		command.Stderr = os.Stderr
		output, err := command.Output()
		return parse(output), err
	}}
}

func (c config) build(ctx context.Context, p peer, program string) (side, error) {
	binary := filepath.Join(c.dir, p.name+"-"+program)
	if output, err := c.command(ctx, p.compiler, "-O2", filepath.Join(c.dir, "peers", program+".c"), "-o", binary).CombinedOutput(); err != nil {
		return side{}, fmt.Errorf("build %s for %s: %w: %s", program, p.name, err, output)
	}
	words := append(slices.Clone(p.launcher), binary)
	if c.oversubscribed() || c.busy || c.hosts {
		words = append(words, "100") // shrinks the batches
	}
	return side{p.name, func() ([]timing, error) {
		bounded, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		start := time.Now()
		output, err := c.command(bounded, words...).Output()
		took := time.Since(start)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		times := score(program, output, took, err)
		switch {
		case err != nil:
			log.Printf("%s: %s failed (%v); scoring the %d workloads that it had finished", p.name, program, err, len(times))
		case len(times) == 0 && c.only == "":
			return nil, fmt.Errorf("%q printed no result", words)
		}
		return times, nil
	}}, nil
}

// score returns the times that count from one run of a peer's program. An empty
// job counts only if it succeeded. The others print each workload once it has
// finished, so those count even if the peer then crashes, as OSHMEM does in
// shmem_finalize.
func score(program string, output []byte, took time.Duration, failure error) []timing {
	switch {
	case !strings.HasSuffix(program, "_empty"):
		return parse(output)
	case failure != nil:
		return nil
	}
	return []timing{{"start_to_exit", float64(took)}}
}

func (c config) command(ctx context.Context, words ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Cancel = func() error { return command.Process.Signal(os.Interrupt) } // so that a launcher ends its ranks
	command.WaitDelay = 5 * time.Second
	command.Env = append(os.Environ(), "ONLY="+withCounterparts(c.only), "BENCH_FILE="+filepath.Join(c.dir, "file"),
		"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1", "OMPI_CC=gcc", "OSHMEM_CC=gcc",
		"UCX_TLS=sm,self", "OMPI_MCA_oob_tcp_if_include=lo")
	return command
}

func parse(output []byte) (times []timing) {
	for line := range strings.Lines(string(output)) {
		if words := strings.Fields(line); len(words) == 2 {
			if nanoseconds, err := strconv.ParseFloat(words[1], 64); err == nil {
				times = append(times, timing{words[0], nanoseconds})
			}
		}
	}
	return times
}

// occupyCores starts a process on each core that spins while this one lives.
func occupyCores(ctx context.Context) error {
	for core := range runtime.NumCPU() {
		if err := exec.CommandContext(ctx, "taskset", "-c", fmt.Sprint(core), "sh", "-c", "while kill -0 $PPID; do :; done").Start(); err != nil {
			return err
		}
	}
	return nil
}
