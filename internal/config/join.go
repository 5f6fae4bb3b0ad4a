package config

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// The variables by which hosts that start by themselves form a job.
const (
	JoinVar        = "PGAS_JOIN"
	NodesVar       = "PGAS_NODES"
	NodeVar        = "PGAS_NODE"
	SecretVar      = "PGAS_SECRET"
	JoinTimeoutVar = "PGAS_JOIN_TIMEOUT"

	indexVar = "JOB_COMPLETION_INDEX" // of a pod in one of Kubernetes' indexed Jobs
)

const minSecret = 16

// Join holds the values of those variables.
type Join struct {
	Address     string // of node 0
	Nodes, Node int
	Secret      string
	Timeout     time.Duration
}

// JoinAsked reports whether the environment asks this process to join others by address.
// A count with no address does too, so that it gets an error and not a job to itself.
func JoinAsked() bool { return trimmed(JoinVar) != "" || trimmed(NodesVar) != "" }

// UnsetJoin removes the request, so that neither a PE nor a program that it starts joins again or sees the secret.
func UnsetJoin() {
	for _, name := range []string{JoinVar, NodesVar, SecretVar} {
		_ = os.Unsetenv(name) // fails only for a malformed name
	}
}

// ReadJoin parses the environment. Its errors never show the secret.
func ReadJoin() (j Join, err error) {
	j = Join{Address: trimmed(JoinVar), Secret: trimmed(SecretVar), Timeout: 10 * time.Minute}
	if !isAddress(j.Address) {
		return j, badJoin(JoinVar, "the address of node 0: write a host and a port, as in a:7411 or [fd00::1]:7411")
	}
	j.Nodes, err = strconv.Atoi(trimmed(NodesVar))
	if err != nil || j.Nodes < 1 {
		return j, badJoin(NodesVar, "the number of nodes that join: write a whole number from 1 up")
	}
	nodeVar := NodeVar
	if trimmed(NodeVar) == "" && trimmed(indexVar) != "" {
		nodeVar = indexVar
	}
	j.Node, err = strconv.Atoi(trimmed(nodeVar))
	if err != nil || j.Node < 0 || j.Node >= j.Nodes {
		return j, badJoin(nodeVar, fmt.Sprintf("this node's number: with %s=%d, give each its own from 0 to %d", NodesVar, j.Nodes, j.Nodes-1))
	}
	if len(j.Secret) < minSecret {
		return j, fmt.Errorf("%s has %d bytes, and needs %d or more: give all nodes the same random text, as from `openssl rand -hex 16`", SecretVar, len(j.Secret), minSecret)
	}
	if readDuration(&j.Timeout, JoinTimeoutVar, "") != nil || j.Timeout == 0 {
		return j, badJoin(JoinTimeoutVar, "a duration above 0: write one as in 30s or 1h")
	}
	return j, nil
}

// isAddress does without package net, which programs for one machine do not link.
func isAddress(text string) bool {
	colon := strings.LastIndexByte(text, ':')
	host, separators := text[:max(colon, 0)], ":[]/@, $"
	if inner, ok := strings.CutPrefix(host, "["); ok && strings.HasSuffix(inner, "]") {
		host, separators = inner[:len(inner)-1], separators[1:]
	}
	port, err := strconv.ParseUint(text[colon+1:], 10, 16)
	return host != "" && !strings.ContainsAny(host, separators) && err == nil && port > 0
}

func badJoin(name, want string) error {
	is := "unset"
	if value := trimmed(name); value != "" {
		is = strconv.Quote(value)
	}
	flag := map[string]string{JoinVar: " (-join)", NodesVar: " (-nodes)", NodeVar: " (-node)"}[name]
	return fmt.Errorf("%s%s is %s, and should be %s", name, flag, is, want)
}

func trimmed(name string) string { return strings.TrimSpace(os.Getenv(name)) }
