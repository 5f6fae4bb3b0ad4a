package fileio

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	aclAttribute  = "system.posix_acl_access"
	attributeSize = 64 << 10 // the kernel's limit on a value, and on the list of names
)

// inheritAttributes gives a file the extended attributes and the ACL of an old
// one, as far as the caller may read and set them.
func inheritAttributes(f, old *os.File) error {
	from, to, buf := int(old.Fd()), int(f.Fd()), make([]byte, attributeSize)
	n, err := unix.Flistxattr(from, buf)
	if err != nil {
		return unlessRefused(err)
	}
	var names []string
	for name := range strings.SplitSeq(string(buf[:n]), "\x00") {
		switch name {
		case "", aclAttribute:
		case "security.capability", "security.ima", "security.evm": // these vouch for the old contents
		default:
			names = append(names, name)
		}
	}
	_ = unix.Fremovexattr(to, aclAttribute) // the directory's default, if it has one

	// The ACL goes last, since it may take away the right to set the others.
	for _, name := range append(names, aclAttribute) {
		n, err := unix.Fgetxattr(from, name, buf)
		if err == nil {
			err = unix.Fsetxattr(to, name, buf[:n], 0)
		}
		if unlessRefused(err) != nil {
			return fmt.Errorf("cannot keep attribute %s: %w", name, err)
		}
	}
	return nil
}

func unlessRefused(err error) error {
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.ENODATA) {
		return nil
	}
	return err
}
