package hostlist

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// SlurmVar is the variable that names the hosts of a Slurm job.
const SlurmVar = "SLURM_JOB_NODELIST"

// batchSystems has the variables that describe an allocation, in the order in which they are tried.
var batchSystems = []struct {
	variable string
	read     func(l *List, value string) error
}{
	{SlurmVar, (*List).addSlurm},
	{"PBS_NODEFILE", (*List).ReadFile},
	{"PE_HOSTFILE", (*List).addGridEngine},
	{"LSB_DJOB_HOSTFILE", (*List).ReadFile},
	{"LSB_MCPU_HOSTS", (*List).addLSF},
}

// Allocation returns the hosts of the batch job that this process is part of, each once and with
// its slots, and the variable that names them. Outside a batch job that is "".
func Allocation() (hosts []Host, variable string, err error) {
	for _, system := range batchSystems {
		value := os.Getenv(system.variable)
		if value == "" {
			continue
		}
		var l List
		if err := system.read(&l, value); err != nil {
			return nil, system.variable, fmt.Errorf("cannot read the allocation from %s: %w", system.variable, err)
		}
		return Distinct(l.Entries), system.variable, nil
	}
	return nil, "", nil
}

var tasksForm = regexp.MustCompile(`^(\d{1,9})(?:\(x(\d{1,9})\))?$`)

// addSlurm takes the counts from a list such as "4(x2),1". Without one, each host has one slot.
func (l *List) addSlurm(nodes string) error {
	const tasksVar = "SLURM_TASKS_PER_NODE"
	tasks := os.Getenv(tasksVar)
	if err := l.Parse(nodes); err != nil || tasks == "" {
		return err
	}
	hosts := l.Entries
	l.Entries = nil
	for item := range strings.SplitSeq(tasks, ",") {
		parts := tasksForm.FindStringSubmatch(strings.TrimSpace(item))
		if parts == nil {
			return fmt.Errorf("%s has %.80q, and should have counts as in 4(x2),1", tasksVar, item)
		}
		count, _ := strconv.Atoi(parts[1])
		repeats, _ := strconv.Atoi(parts[2]) // 0 if absent
		repeats = max(repeats, 1)
		if repeats > len(hosts) {
			return fmt.Errorf("%s counts more hosts than the job has: unset %[1]s, and give -N", tasksVar)
		}
		for _, h := range hosts[:repeats] {
			if count > 0 {
				l.Entries = append(l.Entries, Host{Name: h.Name, PEs: count})
			}
		}
		hosts = hosts[repeats:]
	}
	if len(hosts) > 0 { // srun replaces it with the counts of its step
		return fmt.Errorf("%s counts fewer hosts than the job has, as it does under srun: start pgasrun from the job's script, or unset %[1]s and give -N", tasksVar)
	}
	return nil
}

// addGridEngine reads a file whose lines have a host, its slots, a queue and a range of processors.
func (l *List) addGridEngine(file string) error {
	return readLines(file, func(line string) error {
		words := strings.Fields(line)
		if len(words) < 2 {
			return errors.New("it should have a host, and then its slots")
		}
		return l.add(words[0] + " slots=" + words[1])
	})
}

// addLSF reads a list such as "a 4 b 2".
func (l *List) addLSF(list string) error {
	words := strings.Fields(list)
	if len(words)%2 != 0 {
		return errors.New("it should have a count after each host, as in a 4 b 2")
	}
	for ; len(words) > 0; words = words[2:] {
		if err := l.add(words[0] + " slots=" + words[1]); err != nil {
			return err
		}
	}
	return nil
}
