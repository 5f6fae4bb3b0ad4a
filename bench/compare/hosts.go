package main

import (
	"cmp"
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
const hostWorkloads = "ring_hop,barrier,get_8B,fetch_add,fetch_add/computing,put_quiet,put_rate,add_rate," +
	"put_1MiB,put_1MiB/nbi,get_1MiB,allreduce_8B,allreduce_1MiB,allreduce_1MiB/private,pingpong"

const hostsScript = "scripts/hosts"

// twoHosts is the comparison between two test hosts. All on host1 runs on core 0, and all on host2 on core 1.
type twoHosts struct {
	config
	cluster string // the script's directory
	ssh     string
}

func (c config) makeHosts(ctx context.Context) (twoHosts, error) {
	up := c.command(ctx, hostsScript, "up", "2")
	up.Stderr = os.Stderr
	output, err := up.Output()
	if err != nil {
		return twoHosts{}, fmt.Errorf("make test hosts, which needs root, iproute2 and the repository as working directory: %w", err)
	}
	c.only = cmp.Or(c.only, hostWorkloads)
	return twoHosts{c, strings.TrimSpace(string(output)), filepath.Join(c.dir, "ssh")}, nil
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

func (h twoHosts) peers() []peer {
	openMPI := func(launcher []string, options string) []string {
		const placement = "-n 2 -H host1,host2 --bind-to none -x ONLY -x UCX_TLS -x UCX_NET_DEVICES "
		return h.onFirst(slices.Concat(launcher, strings.Fields(placement+options))...)
	}
	const (
		ownTCP    = "--mca pml ob1 --mca btl tcp,self --mca btl_tcp_if_include eth0"
		ucx       = ownTCP + " --mca spml ucx"
		libfabric = "--mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include tcp --mca btl self -x FI_PROVIDER=tcp -x NO_WINDOWS=1"
	)
	shmem, mpi := []string{"shmem_peer"}, []string{"mpi_peer", "mpi_transfer_peer"}
	run4 := []string{"mpirun.openmpi", "--mca", "plm_rsh_agent", h.ssh}
	peers := []peer{
		{"oshmem4", "oshcc", openMPI(run4, ucx), shmem},
		{"ompi4", "mpicc.openmpi", openMPI(run4, ownTCP+" --mca osc pt2pt"), mpi},
		{"mpich", "mpicc.mpich", h.onFirst("mpiexec.hydra", "-launcher", "ssh", "-launcher-exec", h.ssh, "-hosts", "host1,host2", "-n", "2"), mpi},
	}
	if bin := h.ompi5 + "/bin/"; h.ompi5 != "" {
		run5 := []string{bin + "mpirun", "--prefix", h.ompi5, "--prtemca", "plm_ssh_agent", h.ssh}
		peers = append(peers, peer{"oshmem5", bin + "oshcc", openMPI(run5, ucx), shmem}, peer{"ompi5", bin + "mpicc", openMPI(run5, libfabric), mpi})
	}
	return peers
}

func (h twoHosts) sides(ctx context.Context) ([]side, error) {
	if err := os.WriteFile(h.ssh, []byte(pinningSSH), 0o777); err != nil {
		return nil, err
	}
	sides, err := h.buildPeers(ctx, h.peers())
	if err == nil {
		err = h.buildOurs(ctx, "libfabric", "bench", "cmd/pgasrun")
	}
	return append(sides, h.ourSide(ctx, h.onFirst(filepath.Join(h.dir, "pgasrun"), "-host", "host1,host2")...)), err
}
