//go:build libfabric && cgo

package bootstrap

/*
#cgo linux CFLAGS: -D_GNU_SOURCE
#cgo linux LDFLAGS: -ldl
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

// The PMIx standard fixes these layouts and numbers, so the build needs none of PMIx's headers.
enum { TYPE_BOOL = 1, TYPE_UINT32 = 14, TYPE_BYTES = 27, SCOPE_ALL_NODES = 3 };

struct process {
	char job[256];
	uint32_t rank;
};

struct value {
	uint16_t type;
	union {
		bool truth;
		uint32_t number;
		struct { char *start; size_t length; } bytes;
		void *largest_member[3];
	};
};

struct option {
	char name[512];
	uint32_t flags;
	struct value value;
};

static struct {
	int (*Init)(struct process *self, struct option *, size_t options);
	int (*Put)(uint8_t scope, const char *key, struct value *);
	int (*Commit)(void);
	int (*Fence)(const struct process *, size_t processes, const struct option *, size_t options);
	int (*Get)(const struct process *owner, const char *key, const struct option *, size_t options, struct value **);
	int (*Abort)(int status, const char *message, struct process *, size_t processes);
	int (*Finalize)(const struct option *, size_t options);
	const char *(*Error_string)(int);
} pmix;

static struct process self;

// Go strings that reach C as text end in a zero byte.

static bool is_static(void) { return !dlsym(RTLD_DEFAULT, "dlopen"); }

// Returns why the library cannot be loaded, or NULL.
static const char *pmix_load(_GoString_ path) {
	void *library = dlopen(_GoStringPtr(path), RTLD_NOW);
#define FIND(name) (pmix.name = dlsym(library, "PMIx_" #name))
	if (library && FIND(Init) && FIND(Put) && FIND(Commit) && FIND(Fence) && FIND(Get) && FIND(Abort) && FIND(Finalize) && FIND(Error_string)) return NULL;
	return dlerror();
}

// PMIx reads the rank from a variable that Claim has removed. It comes back only for this call, and only in
// C's environment, which Go does not hand to children. PMIx's thread takes none of the program's signals.
static int pmix_init(_GoString_ rank) {
	bool removed = !getenv("PMIX_RANK");
	if (removed) setenv("PMIX_RANK", _GoStringPtr(rank), 0);
	sigset_t all, old;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	int status = pmix.Init(&self, NULL, 0);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	if (removed) unsetenv("PMIX_RANK");
	return status;
}

static int pmix_put(_GoString_ key, _GoString_ value) {
	return pmix.Put(SCOPE_ALL_NODES, _GoStringPtr(key), &(struct value){TYPE_BYTES, .bytes = {(char *)_GoStringPtr(value), _GoStringLen(value)}});
}

// Without pmix.collect, a server would fetch a process's values once, and miss its later ones.
static int pmix_fence(void) {
	int status = pmix.Commit();
	return status ? status : pmix.Fence(NULL, 0, &(struct option){"pmix.collect", 0, {TYPE_BOOL, .truth = true}}, 1);
}

// The caller frees the bytes.
struct answer {
	int status;
	uint32_t number;
	char *bytes;
	size_t length;
};

static struct answer pmix_get(uint32_t rank, _GoString_ key) {
	struct process owner = self;
	owner.rank = rank;
	struct value *value = NULL;
	struct answer a = {.status = pmix.Get(&owner, _GoStringPtr(key), NULL, 0, &value)};
	if (a.status) return a;
	if (value->type == TYPE_UINT32) a.number = value->number;
	if (value->type == TYPE_BYTES) a.bytes = value->bytes.start, a.length = value->bytes.length;
	free(value);
	return a;
}

static void pmix_free(char *bytes) { free(bytes); }
static uint32_t pmix_rank(void) { return self.rank; }
static void pmix_abort(int status) { pmix.Abort(status, "", NULL, 0); }
static int pmix_finalize(void) { return pmix.Finalize(NULL, 0); }
static const char *pmix_error(int status) { return pmix.Error_string(status); }
*/
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/control"
	"github.com/goshmem/goshmem/internal/shm"
)

// pmixClient is a store that calls libpmix, the client of Open MPI's mpirun and `srun --mpi=pmix`.
// The library counts its users, so an MPI in the same process can share it.
type pmixClient struct {
	rank string     // as the launcher wrote it
	mu   sync.Mutex // keeps Abort's PMIx_Init apart from Detach's PMIx_Finalize
}

// wholeJob stands for a rank, where a value belongs to no one process.
const wholeJob = math.MaxUint32 - 1

// openPMIx connects to the launcher, and asks it for this process's place.
func openPMIx(library, rank string) (store, identity, error) {
	if err := loadPMIx(cmp.Or(library, "libpmix.so.2")); err != nil {
		return nil, identity{}, err
	}
	if err := pmixError("reach the launcher", C.pmix_init(rank+"\x00")); err != nil {
		return nil, identity{}, fmt.Errorf("%w: set %s to the launcher's own libpmix, or if no launcher runs this program, unset PMIX_RANK", err, config.LibpmixVar)
	}
	size := C.pmix_get(wholeJob, "pmix.job.size\x00")
	id := identity{int(C.pmix_rank()), int(size.number)}
	return &pmixClient{rank: rank}, id, cmp.Or(pmixError("get the job's size", size.status), shm.CheckPEs(id.size))
}

func loadPMIx(path string) error {
	if C.is_static() { // dlopen might crash it
		return errors.New("this program is linked statically, so it cannot load libpmix, which this launcher needs: build it without -static")
	}
	runtime.LockOSThread() // the reason belongs to the thread
	defer runtime.UnlockOSThread()
	if why := C.pmix_load(path + "\x00"); why != nil {
		return fmt.Errorf("cannot load libpmix (%s), which this launcher needs: install it on every host, or set %s to its path", C.GoString(why), config.LibpmixVar)
	}
	return nil
}

func pmixError(action string, status C.int) error {
	if status == 0 {
		return nil
	}
	return fmt.Errorf("PMIx cannot %s (%s)", action, C.GoString(C.pmix_error(status)))
}

func (*pmixClient) Put(key, value string) error {
	return pmixError("publish "+key, C.pmix_put(key+"\x00", value))
}

func (*pmixClient) Barrier() error { return pmixError("wait for the other PEs", C.pmix_fence()) }

func (*pmixClient) Get(pe int, key string) (string, error) {
	answer := C.pmix_get(C.uint32_t(pe), key+"\x00")
	defer C.pmix_free(answer.bytes)
	return C.GoStringN(answer.bytes, C.int(answer.length)), pmixError(fmt.Sprintf("get %s from PE %d", key, pe), answer.status)
}

// Detach finalizes, which ends PMIx's thread. A launcher would take any exit of a process that is
// still connected for a failure, and Slurm would kill the job before the PEs could report it.
func (c *pmixClient) Detach() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return pmixError("leave the launcher", C.pmix_finalize())
}

func (*pmixClient) Finished() {}

// Abort connects again. It gives up on a launcher that does not answer, which may be what failed.
func (c *pmixClient) Abort(status int) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		c.mu.Lock()
		defer c.mu.Unlock()
		if C.pmix_init(c.rank+"\x00") == 0 {
			C.pmix_abort(C.int(status))
		}
	}()
	select {
	case <-done:
	case <-time.After(2 * control.ReplyLimit):
	}
}
