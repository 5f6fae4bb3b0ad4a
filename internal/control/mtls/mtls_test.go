package mtls

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"net"
	"strings"
	"testing"
)

func TestOnlyTrustedKeysConnect(t *testing.T) {
	var public [3]ed25519.PublicKey
	var private [3]ed25519.PrivateKey
	for i := range public {
		public[i], private[i], _ = ed25519.GenerateKey(nil)
	}
	const server, friend, stranger = 0, 1, 2
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	labels := make(chan byte, 8)
	go func() {
		_ = Accept(t.Context(), listener, Config(private[server], public[friend]), func(conn *tls.Conn, label byte) {
			if conn.ConnectionState().Version == tls.VersionTLS13 {
				labels <- label
			}
			_ = conn.Close()
		})
	}()
	address := listener.Addr().String()
	dial := func(own, expected int, label byte) error {
		conn, err := Dial(context.Background(), []string{address, address}, Config(private[own], public[expected]), label)
		if err == nil {
			_, _ = conn.Read(make([]byte, 1)) // until the server has judged
			_ = conn.Close()
		}
		return err
	}

	if err := dial(friend, stranger, 1); err == nil || !strings.Contains(err.Error(), "another program") {
		t.Errorf("a server with another key gives %v", err)
	}
	_ = dial(stranger, server, 2) // in TLS 1.3, a client hears of its refusal only later
	if err := dial(friend, server, 3); err != nil {
		t.Fatal(err)
	}
	if len(labels) != 1 || <-labels != 3 {
		t.Error("want the friend's connection accepted, once, and no other")
	}
}
