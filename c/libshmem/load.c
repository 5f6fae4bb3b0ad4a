// What must precede every constructor in the process, since any of those may start a thread or register a fork
// handler. The loader runs the resolver of an indirect function while it relocates the library, which is early enough.
//
// The executable is relocated last. So its relocations, and the copies of variables such as stdout, land in the
// statics that are shared here. But none of its code can run yet, and a sanitizer's wrappers of the C library are such
// code. Nor need our own table of procedures be filled. So what runs here makes its own system calls (raw.h), and
// calls only functions that nobody wraps, through pointers in our data, which are relocated by then.
#include <errno.h>
#include <unistd.h>

#include "fork.h"
#include "job.h"
#include "statics.h"

// glibc's constructor sets both of these, and a program may clear either. If the executable has copies of them, those
// are still zero before it is relocated.
static bool has_process_started(void) { return environ || (program_invocation_name && *program_invocation_name); }

static void do_nothing(void) {}

__attribute__((used)) static void (*resolve(void))(void) {
    job.dlopened = has_process_started();
    if (!job.dlopened) share_statics();
    register_fork_handlers();
    return do_nothing;
}

void on_relocation(void) __attribute__((ifunc("resolve"), visibility("hidden")));

// This is the function's one use, and so its one relocation.
__attribute__((constructor)) static void use_on_relocation(void) { on_relocation(); }
