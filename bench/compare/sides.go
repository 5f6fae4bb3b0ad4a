package main

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// side is an implementation that runs as a job: a peer, or one of ours.
type side struct {
	name     string
	api      api
	compiler string
	launcher []string
	programs []string // in sources, without ".c"
}

var (
	shmemPrograms = []string{"peers/shmem_peer", "peers/shmem_empty", "programs/stencil", "programs/bucket_sort", "programs/histogram"}
	mpiPrograms   = []string{"peers/mpi_peer", "peers/mpi_empty"}
)

func (c config) oversubscribed() bool { return c.pes > runtime.NumCPU() }

// sides returns those on one host. All bind each PE to a core, or none does.
func (c config) sides() []side {
	n, binding, placement := fmt.Sprint(c.pes), "core", "--map-by core --bind-to core"
	pgasrun := []string{"taskset", "-c", fmt.Sprint("0-", c.pes-1), c.pgasrun(), "-bind", "-n", n} // -bind shares out all that it may use
	mpi := append(slices.Clone(mpiPrograms), "peers/mpi_file_peer")
	if c.pes == 2 {
		mpi = append(mpi, "peers/mpi_transfer_peer")
	}
	mpich := mpi
	if c.oversubscribed() {
		binding, placement, pgasrun = "none", "--oversubscribe --bind-to none", []string{c.pgasrun(), "-n", n}
		mpich = []string{"peers/mpi_empty"} // MPICH only spins, so each step would cost it a time slice
	}
	openMPI := func(launcher, sharedMemory string) []string {
		// With the defaults, interleaved writes take several times as long, and Open MPI 4's windows twice.
		const tuning = " --mca io ^ompio --mca osc sm"
		return append([]string{launcher, "-n", n, "--mca", "btl", "self," + sharedMemory}, strings.Fields(placement+tuning)...)
	}

	sides := append(c.ourSides(ours, oursC, pgasrun),
		side{"oshmem4", shmemAPI, "oshcc", openMPI("oshrun", "vader"), shmemPrograms},
		side{"ompi4", mpiAPI, "mpicc.openmpi", openMPI("mpirun.openmpi", "vader"), mpi})
	if bin := c.ompi5 + "/bin/"; c.ompi5 != "" {
		sides = append(sides,
			side{"oshmem5", shmemAPI, bin + "oshcc", openMPI(bin+"oshrun", "sm"), shmemPrograms},
			side{"ompi5", mpiAPI, bin + "mpicc", openMPI(bin+"mpirun", "sm"), mpi})
	}
	sides = append(sides, side{"mpich", mpiAPI, "mpicc.mpich", []string{"mpiexec.hydra", "-iface", "lo", "-bind-to", binding, "-n", n}, mpich})
	if c.pes == 2 && !c.oversubscribed() && !c.busy {
		sides = slices.Insert(sides, 0, side{limit, noAPI, "gcc", nil, []string{"peers/limit"}}) // which binds itself
	}
	return sides
}

func (c config) ourSides(inGo, inC string, pgasrun []string) []side {
	return []side{
		{inGo, goAPI, "go", pgasrun, []string{"bench"}},
		{inC, shmemAPI, filepath.Join(c.dir, "bin", "oshcc"), pgasrun, shmemPrograms},
	}
}

func (c config) pgasrun() string { return filepath.Join(c.dir, "pgasrun") }
