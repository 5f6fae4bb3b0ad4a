//go:build libfabric && cgo

package bootstrap

import (
	"fmt"
	"io"
	"os"
	"os/exec"
)

// A keeper is a shell that holds a leader's PMI connection, and finalizes it once the leader has gone.
//
// Only the launcher can end a job with a silent host, and it takes no abort after finalize.
// But the leader cannot keep the connection itself: see exchangeByPMI.
//
// The keeper also holds standard error. MPICH learns of a death when that is closed, and
// kills the job at once. So after an unexpected end the keeper stays until the report is out.
type keeper struct{ orders io.Writer }

const keeperScript = `trap '' HUP INT QUIT TERM USR1 USR2
expected=
while read -r order; do
	[ "$order" = expect ] || { echo "$order"; exit; }
	expected=true
done
[ "$expected" ] || sleep 0.2
echo cmd=finalize
read -r reply <&1`

func startKeeper(pmi *os.File) (keeper, error) {
	shell := exec.Command("/bin/sh", "-c", keeperScript)
	shell.Stdout, shell.Stderr = pmi, os.Stderr
	orders, err := shell.StdinPipe()
	if err == nil {
		err = shell.Start()
	}
	if err != nil {
		return keeper{}, fmt.Errorf("cannot start a shell to hold the launcher's connection: %w", err)
	}
	return keeper{orders}, pmi.Close()
}

// expectExit spares the job the keeper's delay.
func (k keeper) expectExit() { _, _ = io.WriteString(k.orders, "expect\n") } // fails only if it has gone

// abort has the launcher kill the job.
func (k keeper) abort() { _, _ = io.WriteString(k.orders, abortRequest) } // the caller exits in any case
