package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	hostsScript = "scripts/hosts"
	shapedHosts = 4
	shapedRate  = "1gbit"
)

// defaultWorkloads are by the number of hosts. On one, the default is all.
var defaultWorkloads = map[int]string{
	2: "ring_hop,barrier,get_8B/retargeted,fetch_add,fetch_add/computing,put_quiet,put_rate,add_rate," +
		"put_1MiB,put_1MiB/nbi,get_1MiB,allreduce_8B,allreduce_1MiB/rewritten,allreduce_1MiB/private/rewritten,pingpong," +
		"stencil,bucket_sort,histogram",
	shapedHosts: "allreduce_1MiB/rewritten,allreduce_1MiB/private/rewritten,broadcast_1MiB/rewritten,broadcast_1MiB/private/rewritten," +
		"alltoall_64KiB/rewritten,alltoall_64KiB/private/rewritten",
}

// testHosts is the comparison between test hosts. Of two, host1 runs on core 0 and host2 on core 1.
type testHosts struct {
	config
	cluster string // the script's directory
	ssh     string
	names   []string
}

// pinningSSH is the hosts' stand-in for ssh, on the host's own core.
const pinningSSH = `#!/bin/sh
case " $* " in *" host2 "*) core=1 ;; *) core=0 ;; esac
exec taskset -c $core "$TEST_HOSTS/ssh" "$@"
`

func (c config) makeHosts(ctx context.Context) (h testHosts, err error) {
	up := c.command(ctx, hostsScript, "up", fmt.Sprint(c.hosts))
	up.Stderr = os.Stderr
	output, err := up.Output()
	if err != nil {
		return h, fmt.Errorf("make test hosts, which needs root, iproute2 and the repository as working directory: %w", err)
	}
	h = testHosts{config: c, cluster: strings.TrimSpace(string(output))}
	for k := range c.hosts {
		h.names = append(h.names, fmt.Sprint("host", k+1))
	}
	if c.hosts == shapedHosts {
		h.ssh, err = filepath.Join(h.cluster, "ssh"), h.shape(ctx)
	} else {
		h.ssh = filepath.Join(c.dir, "ssh")
		err = os.WriteFile(h.ssh, []byte(pinningSSH), 0o777)
	}
	if err != nil {
		h.remove()
	}
	return h, err
}

func (h testHosts) shape(ctx context.Context) error {
	for _, name := range h.names {
		if output, err := h.command(ctx, hostsScript, "shape", h.cluster, name, shapedRate).CombinedOutput(); err != nil {
			return fmt.Errorf("limit the link of %s: %w: %s", name, err, output)
		}
	}
	return nil
}

func (h testHosts) remove() {
	if output, err := exec.Command(hostsScript, "down", h.cluster).CombinedOutput(); err != nil {
		log.Printf("remove the test hosts: %v: %s", err, output)
	}
}

// onFirst returns the words that run a launcher on host1. Leading NAME=value words go into its environment.
func (h testHosts) onFirst(words ...string) []string {
	first := []string{hostsScript, "on", h.cluster, "host1"}
	if h.hosts == 2 {
		first = append(first, "taskset", "-c", "0")
	}
	return slices.Concat(first, []string{
		"env", "-u", "OMPI_MCA_oob_tcp_if_include", "TEST_HOSTS=" + h.cluster, "PGAS_SSH=" + h.ssh,
		"UCX_TLS=tcp,self", "UCX_NET_DEVICES=eth0", // with shared memory, UCX would bypass the links between test hosts
	}, words)
}

// placement lists the hosts, each with its count of PEs.
func (h testHosts) placement() string {
	count := fmt.Sprint(":", h.pes/h.hosts)
	return strings.Join(h.names, count+",") + count
}

func (h testHosts) sides() []side {
	pgasrun := []string{h.pgasrun(), "-host", h.placement(), "-x", "BENCH_FILE"}
	sides := slices.Concat(
		h.ourSides(ours, oursC, h.onFirst(append([]string{"PGAS_ENCRYPT=0"}, pgasrun...)...)),
		h.ourSides(sealed, sealedC, h.onFirst(append([]string{"PGAS_ENCRYPT="}, pgasrun...)...)))
	if h.hosts == 2 {
		sides = append(sides, side{limit, noAPI, "gcc", h.onFirst(pgasrun...), []string{"peers/fabric_limit"}})
	}
	return append(sides, h.peers()...)
}

func (h testHosts) peers() []side {
	openMPI := func(launcher []string, options string) []string {
		options += fmt.Sprintf(" -n %d -H %s --bind-to none -x UCX_TLS -x UCX_NET_DEVICES", h.pes, h.placement())
		if h.oversubscribed() { // which Open MPI cannot see, since the hosts share their cores
			options += " --mca mpi_yield_when_idle 1"
		}
		return h.onFirst(slices.Concat(launcher, strings.Fields(options))...)
	}
	ownTCP := func(sharedMemory string) string {
		return "--mca pml ob1 --mca btl_tcp_if_include eth0 --mca btl tcp,self," + sharedMemory
	}
	const libfabric = "--mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include tcp --mca btl self -x FI_PROVIDER=tcp -x NO_WINDOWS=1"
	mpi := slices.Clone(mpiPrograms)
	if h.pes == 2 {
		mpi = append(mpi, "peers/mpi_transfer_peer")
	}
	run4 := []string{"mpirun.openmpi", "--mca", "plm_rsh_agent", h.ssh}
	sides := []side{
		{"oshmem4", shmemAPI, "oshcc", openMPI(run4, ownTCP("vader")+" --mca spml ucx"), shmemPrograms},
		{"ompi4", mpiAPI, "mpicc.openmpi", openMPI(run4, ownTCP("vader")+" --mca osc pt2pt"), mpi},
	}
	if bin := h.ompi5 + "/bin/"; h.ompi5 != "" {
		run5, network := []string{bin + "mpirun", "--prefix", h.ompi5, "--prtemca", "plm_ssh_agent", h.ssh}, libfabric
		if h.pes > h.hosts { // or PEs of one host would talk by TCP
			network = ownTCP("sm")
		}
		sides = append(sides,
			side{"oshmem5", shmemAPI, bin + "oshcc", openMPI(run5, ownTCP("sm")+" --mca spml ucx"), shmemPrograms},
			side{"ompi5", mpiAPI, bin + "mpicc", openMPI(run5, network), mpi})
	}
	if h.oversubscribed() { // MPICH only spins, so each step would cost it a time slice
		return sides
	}
	hydra := h.onFirst("mpiexec.hydra", "-launcher", "ssh", "-launcher-exec", h.ssh, "-hosts", h.placement(), "-n", fmt.Sprint(h.pes))
	return append(sides, side{"mpich", mpiAPI, "mpicc.mpich", hydra, mpi})
}
