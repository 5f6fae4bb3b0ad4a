//go:build !linux

package bootstrap

// CheckUser has nothing to add here to the permissions of the socket's directory.
func CheckUser(int) error { return nil }

func hasUnread(int) bool { return false }
