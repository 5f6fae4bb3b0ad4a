//go:build !linux

package bootstrap

func hasUnread(int) bool { return false }
