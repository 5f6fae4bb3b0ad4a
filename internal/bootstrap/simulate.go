package bootstrap

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/goshmem/goshmem/internal/rma"
	"github.com/goshmem/goshmem/internal/shm"
)

// EnterSimulatedNode moves the PE to its node's own file, of the given size, if the job
// is simulated. The simulated network then lies where the job's file had the segments.
func (l *Link) EnterSimulatedNode(size int) error {
	seed, name, simulated := l.Area.Simulation()
	if !simulated {
		return nil
	}
	nodes := l.Area.Nodes()
	var pes []int
	for pe, node := range nodes {
		if node == nodes[l.Rank] {
			pes = append(pes, pe)
		}
	}
	file, err := l.shareFile(newJobSocket(fmt.Sprint(name, pes[0])), pes, size)
	if err != nil {
		return fmt.Errorf("PE %d cannot get its simulated node's memory: %w", l.Rank, err)
	}
	network, err := l.Area.File.Map(l.Area.End(), rma.SimulationSize(l.Area.PEs))
	if err != nil {
		return err
	}
	l.Network.Simulation, l.Network.Seed = network.Bytes, seed
	return l.Area.UseMemory(file)
}

// shareFile has the first of some PEs make a file, and hand it to the others alone.
func (l *Link) shareFile(sock jobSocket, pes []int, size int) (shm.File, error) {
	deadline := time.Now().Add(startupTimeout)
	if l.Rank != pes[0] {
		conn, file, err := sock.dial(l.Rank, deadline)
		if err != nil {
			return shm.File{}, err
		}
		return shm.File{File: file}, conn.Close()
	}
	file, err := shm.CreateFile()
	if err != nil {
		return file, err
	}
	listener, err := sock.listen(deadline)
	if err != nil {
		return file, err
	}
	defer sock.close(listener)
	err = file.Grow(size)
	for served := 1; served < len(pes) && err == nil; served++ {
		var conn *os.File
		conn, _, err = acceptPE(listener, file.File, deadline, func(rank int) bool { return slices.Contains(pes, rank) })
		if conn != nil {
			err = errors.Join(err, conn.Close())
		}
	}
	return file, err
}
