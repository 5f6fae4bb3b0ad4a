package host

import "os"

// BootID tells the running kernel from any other. It is empty if the system does not tell.
func BootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id)
}
