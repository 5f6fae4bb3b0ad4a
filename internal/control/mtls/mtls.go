// Package mtls connects hosts by TLS 1.3. Each end proves a key whose public half the other
// already has, so there is no certificate authority and no name to check.
package mtls

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// ErrStranger is the error of a Dial at which the other end proved no trusted key.
var ErrStranger = errors.New("another program answers there")

// handshakeLimit is how long a stranger that says nothing may hold a descriptor.
const handshakeLimit = 30 * time.Second

// Config returns the settings for an end that has one key, and trusts the holders of others.
func Config(own ed25519.PrivateKey, trusted ...ed25519.PublicKey) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, ClientAuth: tls.RequireAnyClientCert, SessionTicketsDisabled: true,
		Certificates: []tls.Certificate{{Certificate: [][]byte{certify(own)}, PrivateKey: own}},

		InsecureSkipVerify: true, // in favour of the check below
		VerifyConnection: func(state tls.ConnectionState) error {
			if Peer(state, trusted) < 0 {
				return ErrStranger
			}
			return nil
		},
	}
}

// certify wraps a key in the certificate that TLS insists on.
func certify(key ed25519.PrivateKey) []byte {
	certificate, _ := x509.CreateCertificate(rand.Reader, new(x509.Certificate), new(x509.Certificate), key.Public(), key) // fails only for another kind of key
	return certificate
}

// Peer returns the index of the key that the other end has proved, or -1.
func Peer(state tls.ConnectionState, keys []ed25519.PublicKey) int {
	return slices.IndexFunc(keys, func(key ed25519.PublicKey) bool { return key.Equal(state.PeerCertificates[0].PublicKey) })
}

// Accept passes on each connection that a trusted Dial has kept, with its label, until the context
// ends, which closes the listener, or no more can be accepted.
func Accept(ctx context.Context, listener net.Listener, config *tls.Config, accepted func(conn *tls.Conn, label byte)) error {
	context.AfterFunc(ctx, func() { _ = listener.Close() }) // nothing was written
	for unknown := new(atomic.Int64); ; {
		hadUnknown := unknown.Load() > 0
		raw, err := listener.Accept()
		switch {
		case ctx.Err() != nil && err != nil:
			return nil
		case err != nil && hadUnknown:
			time.Sleep(10 * time.Millisecond) // strangers may hold all descriptors for a while
			continue
		case err != nil:
			return err
		}
		unknown.Add(1)
		go func() {
			defer unknown.Add(-1)
			conn, label := tls.Server(raw, config), []byte{0}
			ctx, cancel := context.WithTimeout(ctx, handshakeLimit)
			defer cancel()
			keep := context.AfterFunc(ctx, func() { _ = raw.Close() })
			if _, err := io.ReadFull(conn, label); err == nil && keep() {
				accepted(conn, label[0])
			} else {
				_ = raw.Close() // a stranger's, or one that Dial has dropped
			}
		}()
	}
}

// Dial tries all addresses at once, and keeps and labels the first at which a trusted end answers.
func Dial(ctx context.Context, addresses []string, config *tls.Config, label byte) (*tls.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conns, errs := make(chan net.Conn), make(chan error, len(addresses))
	for _, address := range addresses {
		go func() {
			conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
			if err != nil {
				errs <- err
				return
			}
			select {
			case conns <- conn:
			case <-ctx.Done():
				errs <- errors.Join(ctx.Err(), conn.Close())
			}
		}()
	}
	err := errors.New("it has no network address")
	for range addresses {
		select {
		case conn := <-conns:
			_, err := conn.Write([]byte{label})
			return conn.(*tls.Conn), err
		case err = <-errs:
		}
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("no answer at %s", strings.Join(addresses, " or "))
	}
	return nil, err
}
