package test

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

// What PMIx has in common with PMI is tested with that.

func TestPMIxHostsNeedTheLibraryAndTheBuildTag(t *testing.T) {
	t.Parallel()
	slow(t)
	c := newOpenMPI(t, 2, "mpirun.openmpi")
	c.launch("PGAS_LIBPMIX=/absent", "-n", "2", c.subject, "hello").start().waitForAll().ends(1, "cannot load libpmix .*/absent.*set PGAS_LIBPMIX")
	c.launch("PGAS_LIBPMIX=libc.so.6", "-n", "2", c.subject, "hello").start().waitForAll().ends(1, "cannot load libpmix .*PMIx_Init")
	c.launch("-n", "2", subject, "hello").start().waitForAll().ends(1, "spans machines.*-tags libfabric")

	c.launcher[slices.Index(c.launcher, "-H")+1] = "host2:2"
	c.launch("PGAS_LIBPMIX=/absent", "-n", "2", c.subject, "hello").start().waitForAll().prints("PE 1 of 2: sum 1")
}

func TestPMIxHostsRefuseSrunWithoutAPlugin(t *testing.T) {
	t.Parallel()
	slow(t)
	newSlurm(t, "none").subjects(2, "hello").ends(1, "spans machines.*srun --mpi=pmix")
}

// prterun sets none of Open MPI's variables.
func TestPMIxHostsUnderAnyLauncher(t *testing.T) {
	t.Parallel()
	if *openMPI5 != "" {
		newOpenMPI(t, 2, *openMPI5+"/bin/prterun").subjects(3, "hello").prints("PE 2 of 3: sum 3")
	}
}

// As Open MPI 5 does, the wrapper names a libfabric on the second host alone. The loader logs what each PE loads.
func TestPMIxHostsLoadTheSameLibfabric(t *testing.T) {
	t.Parallel()
	slow(t)
	c, dir := newOpenMPI(t, 2, "mpirun.openmpi"), t.TempDir()
	run(t, "sh", "-c", `ln -s "$(cc -print-file-name=libfabric.so.1)" "$0"`, dir+"/libfabric.so.1").ends(0)
	wrapper := script(t, `unset PGAS_LIBFABRIC; if [ $(hostname) = host1 ]; then export LD_DEBUG=files; else export LD_LIBRARY_PATH=`+dir+`; fi; exec "$@"`)
	c.launch("-n", "2", wrapper, c.subject, "hello").start().waitForAll().ends(0, "file="+regexp.QuoteMeta(dir)+"/libfabric")
}

// Test hosts have one kernel, and so one boot ID.
func TestPMIHostsMayHaveOneName(t *testing.T) {
	t.Parallel()
	slow(t)
	c := newHydra(t, 2)
	rename := script(t, `hostname box && exec "$@"`)
	c.launch("-n", "4", "unshare", "--uts", rename, c.subject, "hello").start().waitForAll().prints("PE 3 of 4: sum 6")
}

// The variables are those of an mpirun that has put both PEs on one node.
func TestHostsThatTheLauncherTakesForOneAreRefusedAtOnce(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/proc/self/ns/time"); err != nil || !testkit.Tuned {
		t.Skip("needs time namespaces, and the abstract socket")
	}
	c := newCluster(t, 2)
	start := func(host, rank string) *job {
		return c.on(host, "PGAS_STALL=0", "OMPI_COMM_WORLD_SIZE=2", "OMPI_COMM_WORLD_LOCAL_SIZE=2", "OMPI_COMM_WORLD_RANK="+rank, "PMIX_NAMESPACE="+c.Dir(), subject, "hello").start()
	}
	first := start("host1", "0")
	start("host2", "1").finish().ends(1, `^pgas: .*PE 1 cannot reach PE 0 \(it is in another network namespace.*\n$`)
	start("host1", "1").finish().prints("PE 1 of 2")
	first.finish().prints("PE 0 of 2")
}
