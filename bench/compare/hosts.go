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

// hostWorkloads are the default between hosts.
const hostWorkloads = "ring_hop,barrier,get_8B/retargeted,fetch_add,fetch_add/computing,put_quiet,put_rate,add_rate," +
	"put_1MiB,put_1MiB/nbi,get_1MiB,allreduce_8B,allreduce_1MiB/rewritten,allreduce_1MiB/private/rewritten,pingpong," +
	"stencil,bucket_sort,histogram"

const hostsScript = "scripts/hosts"

// twoHosts is the comparison between two test hosts. All on host1 runs on core 0, and all on host2 on core 1.
type twoHosts struct {
	config
	cluster string // the script's directory
	ssh     string
}

func (c config) makeHosts(ctx context.Context) (twoHosts, error) {
	ssh := filepath.Join(c.dir, "ssh")
	if err := os.WriteFile(ssh, []byte(pinningSSH), 0o777); err != nil {
		return twoHosts{}, err
	}
	up := c.command(ctx, hostsScript, "up", "2")
	up.Stderr = os.Stderr
	output, err := up.Output()
	if err != nil {
		return twoHosts{}, fmt.Errorf("make test hosts, which needs root, iproute2 and the repository as working directory: %w", err)
	}
	return twoHosts{c, strings.TrimSpace(string(output)), ssh}, nil
}

func (h twoHosts) remove() {
	if output, err := exec.Command(hostsScript, "down", h.cluster).CombinedOutput(); err != nil {
		log.Printf("remove the test hosts: %v: %s", err, output)
	}
}

// pinningSSH is the hosts' stand-in for ssh, on the host's own core.
const pinningSSH = `#!/bin/sh
case " $* " in *" host2 "*) core=1 ;; *) core=0 ;; esac
exec taskset -c $core "$TEST_HOSTS/ssh" "$@"
`

// onFirst returns the words that run a launcher on host1.
func (h twoHosts) onFirst(words ...string) []string {
	return append([]string{hostsScript, "on", h.cluster, "host1", "taskset", "-c", "0",
		"env", "-u", "OMPI_MCA_oob_tcp_if_include", "TEST_HOSTS=" + h.cluster, "PGAS_SSH=" + h.ssh, "UCX_TLS=tcp,self", "UCX_NET_DEVICES=eth0"}, words...)
}

func (h twoHosts) sides() []side {
	openMPI := func(launcher []string, options string) []string {
		const placement = "-n 2 -H host1,host2 --bind-to none -x UCX_TLS -x UCX_NET_DEVICES "
		return h.onFirst(slices.Concat(launcher, strings.Fields(placement+options))...)
	}
	const (
		ownTCP    = "--mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include eth0"
		ucx       = ownTCP + " --mca spml ucx"
		libfabric = "--mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include tcp --mca btl self -x FI_PROVIDER=tcp -x NO_WINDOWS=1"
	)
	mpi := append(slices.Clone(mpiPrograms), "peers/mpi_transfer_peer")
	run4 := []string{"mpirun.openmpi", "--mca", "plm_rsh_agent", h.ssh}
	sides := append(h.ourSides(h.onFirst(h.pgasrun(), "-host", "host1,host2")),
		side{"oshmem4", shmemAPI, "oshcc", openMPI(run4, ucx), shmemPrograms},
		side{"ompi4", mpiAPI, "mpicc.openmpi", openMPI(run4, ownTCP+" --mca osc pt2pt"), mpi})
	if bin := h.ompi5 + "/bin/"; h.ompi5 != "" {
		run5 := []string{bin + "mpirun", "--prefix", h.ompi5, "--prtemca", "plm_ssh_agent", h.ssh}
		sides = append(sides,
			side{"oshmem5", shmemAPI, bin + "oshcc", openMPI(run5, ucx), shmemPrograms},
			side{"ompi5", mpiAPI, bin + "mpicc", openMPI(run5, libfabric), mpi})
	}
	hydra := h.onFirst("mpiexec.hydra", "-launcher", "ssh", "-launcher-exec", h.ssh, "-hosts", "host1,host2", "-n", "2")
	return append(sides, side{"mpich", mpiAPI, "mpicc.mpich", hydra, mpi})
}
