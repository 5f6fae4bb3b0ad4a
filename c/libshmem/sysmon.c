// Go's sysmon thread sleeps while the program computes in C. The next call into Go wakes it, and it then takes some 60
// naps of 20 µs, after each of which it takes the PE's core. Timer slack makes those naps a millisecond long.
//
// Without privilege a thread can only inherit its slack. So the linker sends the library's own calls of pthread_create
// here: see main.go. Should a release of Go start its threads in another order, only time is lost.
#include <pthread.h>
#include <sys/prctl.h>

extern __typeof__(pthread_create) __real_pthread_create;

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument) {
    enum { RUNTIME, SYSMON }; // the first starts the second
    const long sysmon_slack = 1000000; // nanoseconds
    static _Atomic long started;
    static long usual_slack; // for all others, of which sysmon starts some

    long number = started++, own_slack = prctl(PR_GET_TIMERSLACK);
    if (number == RUNTIME) usual_slack = own_slack;
    prctl(PR_SET_TIMERSLACK, number == SYSMON ? sysmon_slack : usual_slack);
    int error = __real_pthread_create(thread, attributes, start, argument);
    prctl(PR_SET_TIMERSLACK, own_slack);
    return error;
}
