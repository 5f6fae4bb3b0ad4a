package bootstrap

import (
	"fmt"
	"os"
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
	if l.Rank != pes[0] {
		conn, file, err := sock.dial(l.Rank)
		if IsGone(err) {
			time.Sleep(time.Until(sock.deadline)) // that PE's end is the cause, and whoever watches it ends the job
		}
		if err != nil {
			return shm.File{}, err
		}
		return shm.File{File: file}, conn.Close()
	}
	file, err := shm.CreateFile()
	if err == nil {
		err = file.Grow(size)
	}
	if err != nil {
		return file, err
	}
	listener, stop, err := sock.listen()
	if err != nil {
		return file, err
	}
	defer stop()
	return file, sock.handOut(listener, file.File, pes[1:], func(conn *os.File, _ int) { _ = conn.Close() }) // what was sent still arrives
}
