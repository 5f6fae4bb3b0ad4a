package join

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/goshmem/goshmem/internal/agent"
	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/control/mtls"
	"github.com/goshmem/goshmem/internal/control/report"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/launch"
	"github.com/goshmem/goshmem/internal/shm"
)

// The server admits the nodes to the hub, and gives them its verdict. It listens to the
// end, so that a node that comes too late is told why. What it does with a greeting:
//
//	                  one that fits    a taken number, other counts, another version
//	nodes are absent  admits it        ends the job, and tells all why
//	  and it is over  tells it why     tells it why it was over
//	all have come                      turns it away, and warns the job
//	  and it is over                   hangs up, since it may be of the next job at this address
type server struct {
	config.Join
	dialer  *dialer // with node 0's own greeting
	console *launch.Console
	hub     *control.Hub
	reports chan os.Signal
	telling sync.WaitGroup // until every node has the verdict, or is lost

	closing  context.Context // ends when no other node is expected
	allCame  func()
	mu       sync.Mutex
	members  []member // by node
	vacant   int
	came     int // how many have greeted, admitted or not
	expected int // the most nodes that any of them has counted

	suspendMu sync.Mutex
	turns     []turns // by node
}

type member struct {
	conn   *control.Conn // nil while it is absent
	origin string
}

func newServer(j config.Join, d *dialer, console *launch.Console) *server {
	s := &server{
		Join: j, dialer: d, console: console, reports: make(chan os.Signal, 1),
		members: make([]member, j.Nodes), turns: make([]turns, j.Nodes), vacant: j.Nodes,
	}
	s.closing, s.allCame = context.WithTimeout(context.Background(), j.Timeout)
	plan := control.HubConfig{Area: console.Area, Timeout: console.Settings.HostTimeout, Say: s.announce, Handle: s.handle}
	for node := range j.Nodes {
		plan.HostOf = append(plan.HostOf, slices.Repeat([]int32{int32(node)}, shm.EvenShare(d.greeting.pes, j.Nodes, node))...)
		plan.Names = append(plan.Names, nodeName(node))
	}
	s.hub = control.NewHub(plan)
	console.OnCutoff = s.hub.Hurry
	return s
}

// start begins to listen, and returns node 0's own stream to the hub.
func (s *server) start() (io.ReadWriteCloser, *failure.Failure) {
	listener, err := net.Listen("tcp", listenAddress(s.Address))
	if err != nil {
		s.allCame()
		ctx, cancel := context.WithTimeout(context.Background(), 4*control.ReplyLimit)
		defer cancel()
		if _, a, err := s.dialer.try(ctx); err == nil { // the port is another node 0's
			return nil, &a.refusal
		}
		return nil, failure.New(launch.StatusFailed, "node 0 cannot listen (%v): %s", err, failure.Remedy(err, "choose another port in "+config.JoinVar))
	}
	hubsEnd, ownEnd := control.Pipe()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seat(0, hubsEnd, s.dialer.greeting.host)
	s.count(s.dialer.greeting)
	s.telling.Go(s.conclude)
	go s.findRival()
	go func() {
		if err := mtls.Accept(context.Background(), listener, s.dialer.tls, s.greet); err != nil && s.absent() != "" {
			s.hub.Fail(*failure.New(launch.StatusFailed, "node 0 cannot accept the others (%v): %s", err, failure.Remedy(err, "check its network")))
		}
	}()
	return ownEnd, nil
}

// listenAddress is the port on all interfaces, since the name may not resolve yet, or may
// be a proxy's. Only an address that is plainly for one machine keeps it on loopback.
func listenAddress(address string) string {
	host, port, _ := net.SplitHostPort(address) // it has been checked
	if strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback() {
		return address
	}
	return ":" + port
}

// findRival dials the job's address, where a node 0 on another host would otherwise go unnoticed.
// A host need not be able to reach its own address, so only a refusal counts.
func (s *server) findRival() {
	time.Sleep(100 * time.Millisecond) // nodes that start together are not to wait for this handshake
	if _, a, err := s.dialer.dial(s.closing); err == nil && s.absent() != "" {
		s.hub.Fail(a.refusal)
		s.allCame() // they go to the other
	}
}

func (s *server) greet(conn *tls.Conn, _ byte) {
	g, err := readGreeting(conn)
	if err != nil || g == s.dialer.greeting {
		// It has given up, or is findRival, which then waits in vain and dials no more.
		context.AfterFunc(s.closing, func() { _ = conn.Close() })
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	origin := fmt.Sprintf("%s at %s", g.host, conn.RemoteAddr().(*net.TCPAddr).IP)
	a, misfit := answer{hostTimeout: s.hub.Timeout}, s.misfit(g, origin)
	if s.vacant > 0 && misfit != "" {
		s.hub.Fail(*failure.New(launch.StatusUsage, "%s", misfit))
	}
	switch cause := s.hub.Cause(); {
	case s.vacant == 0 && cause != nil:
		_ = conn.Close() // it dials again
		return
	case s.vacant == 0:
		a.refusal = *failure.New(launch.StatusFailed, "the job at %s has started without this node, and none can join it later: %s", s.Address, misfit)
		s.announce("warning: turned a node away, since the job has started: " + misfit)
	case cause != nil:
		a.refusal = *cause
	}
	a.write(conn)
	if a.refusal.Status == 0 {
		s.seat(g.node, conn, origin)
	} else {
		_ = conn.Close() // it has its answer
	}
	s.count(g)
}

// misfit says why a node cannot be in the job, if it cannot.
func (s *server) misfit(g greeting, origin string) string {
	switch own := s.dialer.greeting; {
	case g.version != own.version:
		return fmt.Sprintf("node %d (%s) is of %s, and node 0 of %s: give all nodes the same build", g.node, origin, g.version, own.version)
	case g.nodes != own.nodes || g.node < 0 || g.node >= g.nodes:
		return fmt.Sprintf("node %d (%s) counts %d nodes, and node 0 counts %d: give all the same %s", g.node, origin, g.nodes, own.nodes, config.NodesVar)
	case g.pes != own.pes:
		return fmt.Sprintf("node %d (%s) counts %d PEs, and node 0 counts %d: give all the same count, which is the whole job's", g.node, origin, g.pes, own.pes)
	case s.members[g.node].conn != nil:
		return fmt.Sprintf("both %s and %s claim to be node %d: give each its own %s", s.members[g.node].origin, origin, g.node, config.NodeVar)
	}
	return ""
}

func (s *server) seat(node int, stream io.ReadWriteCloser, origin string) {
	s.members[node] = member{s.hub.Attach(node, stream, explain), origin}
	s.vacant--
}

func (s *server) count(g greeting) {
	s.came, s.expected = s.came+1, max(s.expected, g.nodes)
	if s.came >= s.expected {
		s.allCame()
	}
}

func (s *server) absent() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var nodes []int
	for node, m := range s.members {
		if m.conn == nil && node > 0 {
			nodes = append(nodes, node)
		}
	}
	if nodes == nil {
		return ""
	}
	return "node" + strings.TrimPrefix(diag.Ranks(nodes), "PE")
}

func (s *server) announce(text string) { s.hub.Broadcast(notice(text)) }

func (s *server) handle(node int, m control.Message) control.Message {
	switch m := m.(type) {
	case absentQuery:
		return s.absent()
	case whereQuery:
		return report.Where(s.console.Area)
	case quitting:
		s.hub.Fail(failure.Failure(m))
	case agent.Signal:
		s.relay(node, m)
	case turns:
		s.suspend(node, m)
	}
	return nil
}

// conclude monitors the job until it ends, and then sees the verdict to every node.
func (s *server) conclude() {
	ended := make(chan struct{})
	go report.Monitor(s.console.Area, s.reports, ended, s.announce)
	cause := <-s.hub.Ended()
	close(ended)
	s.mu.Lock() // a node that greet has just admitted needs the verdict too, and none is admitted from now on
	members := s.members
	s.mu.Unlock()
	s.hub.Broadcast(verdict{Cause: cause}) // for a node that Stop gives up on, or if this one is lost meanwhile
	s.hub.Broadcast(verdict{cause, s.hub.Stop(cause, control.NoLimit)})
	s.hub.Close()
	for _, m := range members {
		if m.conn != nil {
			_ = m.conn.Wait() // a loss can change nothing now
		}
	}
}

// wait keeps node 0 alive for the others. If the job could not start, some may still be dialling.
func (s *server) wait() {
	<-s.console.Watch(s.telling.Wait)
	s.console.Watch(func() {
		select {
		case <-s.closing.Done():
		case <-time.After(patience):
		}
	})
}
