package bootstrap

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/goshmem/goshmem/internal/diag"
)

// Step IDs from here up mark salloc's shell, a batch script and the like, which
// Slurm describes with a step's variables although no srun launched them as tasks.
const firstSpecialStep = 0xfffffffa

// inSlurmStep reports whether this process is, or descends from, a task of srun's.
func inSlurmStep() bool {
	step, err := strconv.ParseUint(os.Getenv("SLURM_STEP_ID"), 10, 32)
	return isSet("SLURM_STEP_NUM_TASKS") && (err != nil || step < firstSpecialStep)
}

// isSlurmTask reports whether Slurm itself started this very process.
func isSlurmTask() bool {
	return inSlurmStep() && os.Getenv("SLURM_TASK_PID") == strconv.Itoa(os.Getpid())
}

// isSlurmsPMIx reports whether `srun --mpi=pmix` has set the PMIx variables. It calls a job slurm.pmix.JOB.STEP.
func isSlurmsPMIx() bool {
	return offersPMIx() && strings.HasPrefix(os.Getenv("PMIX_NAMESPACE"), "slurm.pmix.")
}

func detectSlurm() (connector, error) {
	var env envParser
	id := env.identity("SLURM_PROCID", "SLURM_STEP_NUM_TASKS")
	if nodes := env.get("SLURM_STEP_NUM_NODES"); env.err == nil && nodes != 1 {
		if !isSlurmsPMIx() || !strings.HasSuffix(os.Getenv("PMIX_NAMESPACE"), "."+os.Getenv("SLURM_STEP_ID")) { // or it is an outer step's
			return nil, spansMachines(fmt.Sprintf("Slurm gave it %d nodes", nodes))
		}
		return throughPMIx(), nil
	}
	return id.byKey(slurmJobVars...), env.err
}

// inOneTaskStep is recorded as the process starts, before the variables are removed.
var inOneTaskStep bool

// WarnIfAlone says so if the program asked for several PEs and a Slurm step made it
// one. That is seldom intended: srun and `srun --pty bash` default to one task.
func (l *Link) WarnIfAlone(asked int) {
	if inOneTaskStep && !l.Supervised && l.Area.PEs == 1 && asked > 1 {
		diag.Say(fmt.Sprintf("the program asks for %d PEs, but runs as 1 because its Slurm step has one task: "+
			"start it with srun -n %[1]d or pgasrun -n %[1]d", asked))
	}
}
