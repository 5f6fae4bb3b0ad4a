//go:build libfabric && cgo

package bootstrap

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/control/failure"
	"github.com/goshmem/goshmem/internal/control/mtls"
)

// This file connects the leaders to PE 0. Each draws a key, and only
// its public half passes through the launcher. The job's secret travels inside TLS.

const (
	contactKey = "goshmem-contact" // PE 0's host name and port, and then its addresses
	maxContact = 400               // what a value has room for

	unreachableRemedy = "check the route and the firewall between them, which must let TCP through on any port"
)

// A leader opens two connections, with these labels.
const (
	forMessages byte = iota
	forHeartbeats
)

func publicKeyKey(pe int) string { return fmt.Sprint("goshmem-key-", pe) }

// swapKeys returns a new key, and the public keys of some other leaders.
func (l *Link) swapKeys(pes ...int) (own ed25519.PrivateKey, theirs []ed25519.PublicKey, err error) {
	public, own, _ := ed25519.GenerateKey(rand.Reader) // never fails
	if err := errors.Join(l.store.Put(publicKeyKey(l.Rank), string(public)+control.Version), l.store.Barrier()); err != nil {
		return nil, nil, err
	}
	for _, pe := range pes {
		value, err := l.store.Get(pe, publicKeyKey(pe))
		key, same := strings.CutSuffix(value, control.Version)
		if err != nil || !same {
			return nil, nil, cmp.Or(err, fmt.Errorf("PE %d has another version of goshmem than PE %d: build all PEs with the same", pe, l.Rank))
		}
		theirs = append(theirs, ed25519.PublicKey(key))
	}
	return own, theirs, nil
}

// admissionLimit is longer than a leader dials, since that knows more of why it cannot connect.
func (l *Link) admissionLimit() time.Duration {
	return l.Settings.HostTimeout + max(l.Settings.HostTimeout/4, reportGrace)
}

// admitLeaders is PE 0's side of dialHub, and returns the streams of hosts 1 and up.
func (l *Link) admitLeaders(table hostTable) ([]hostStream, error) {
	listener, errListen := net.Listen("tcp", ":0")
	addresses, errAddresses := net.InterfaceAddrs()
	if err := cmp.Or(errListen, errAddresses); err != nil {
		return nil, cannotListen(err)
	}
	contact := fmt.Sprint(cmp.Or(table.names[0], "?"), " ", listener.Addr().(*net.TCPAddr).Port)
	for _, address := range addresses {
		if a, ok := address.(*net.IPNet); ok && a.IP.IsGlobalUnicast() && len(contact)+len(a.IP.String()) < maxContact {
			contact += " " + a.IP.String()
		}
	}
	if err := l.store.Put(contactKey, contact); err != nil {
		return nil, err
	}
	own, theirs, err := l.swapKeys(table.leaders[1:]...)
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(context.Background(), l.admissionLimit())
	defer cancel()
	var mu sync.Mutex
	streams, isAbsent := make([]hostStream, len(theirs)), func(s hostStream) bool { return s.Conn == nil || s.heartbeats == nil }
	err = mtls.Accept(ctx, listener, mtls.Config(own, theirs...), func(conn *tls.Conn, label byte) {
		mu.Lock()
		defer mu.Unlock()
		if s := &streams[mtls.Peer(conn.ConnectionState(), theirs)]; label == forMessages {
			s.Conn = conn
		} else {
			s.heartbeats = conn
		}
		if !slices.ContainsFunc(streams, isAbsent) {
			cancel()
		}
	})
	mu.Lock()
	defer mu.Unlock()
	switch i := 1 + slices.IndexFunc(streams, isAbsent); {
	case i > 0 && err != nil:
		return nil, cannotListen(err)
	case i > 0:
		return nil, fmt.Errorf("PE %d on %s has not reached PE 0 on %s within %v: %s",
			table.leaders[i], table.names[i], table.names[0], l.Settings.HostTimeout, unreachableRemedy)
	}
	return streams, startHeartbeats(streams, l.Settings.HostTimeout)
}

func cannotListen(err error) error {
	return fmt.Errorf("PE 0 cannot listen for the other hosts (%w): %s", err, failure.Remedy(err, "check that host's network"))
}

// dialHub returns the stream to PE 0, and the name of its host.
func (l *Link) dialHub() (s hostStream, hubsHost string, err error) {
	own, theirs, err := l.swapKeys(0)
	if err != nil {
		return s, "", err
	}
	contact, err := l.store.Get(0, contactKey)
	if err != nil {
		return s, "", err
	}
	words := strings.Fields(contact)
	hubsHost, port, addresses := words[0], words[1], words[2:]
	for i, ip := range addresses {
		addresses[i] = net.JoinHostPort(ip, port)
	}
	ctx, cancel := context.WithTimeout(context.Background(), l.Settings.HostTimeout)
	defer cancel()
	config := mtls.Config(own, theirs...)
	if s.Conn, err = mtls.Dial(ctx, addresses, config, forMessages); err == nil {
		s.heartbeats, err = mtls.Dial(ctx, []string{s.RemoteAddr().String()}, config, forHeartbeats)
	}
	if err != nil {
		name, _ := os.Hostname()
		return s, "", fmt.Errorf("PE %d on %s cannot reach PE 0 on %s (%w): %s", l.Rank, name, hubsHost, err, failure.Remedy(err, unreachableRemedy))
	}
	return s, hubsHost, startHeartbeats([]hostStream{s}, l.Settings.HostTimeout)
}
