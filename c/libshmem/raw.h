// System calls for code that runs under the rules of load.c. Tools such as libfaketime wrap even syscall.
#pragma once

#include <unistd.h>

// raw_call takes a number and up to six arguments of type long. Its result is negative on failure.
#define raw_call(...) make_raw_call((const long[7]){__VA_ARGS__})

static inline long make_raw_call(const long words[7]) {
#if defined __x86_64__
    register long fourth __asm__("r10") = words[4], fifth __asm__("r8") = words[5], sixth __asm__("r9") = words[6];
    long result = words[0];
    __asm__ volatile("syscall"
                     : "+a"(result) : "D"(words[1]), "S"(words[2]), "d"(words[3]), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
#elif defined __aarch64__
    register long number __asm__("x8") = words[0], result __asm__("x0") = words[1], second __asm__("x1") = words[2],
                  third __asm__("x2") = words[3], fourth __asm__("x3") = words[4], fifth __asm__("x4") = words[5],
                  sixth __asm__("x5") = words[6];
    __asm__ volatile("svc #0"
                     : "+r"(result) : "r"(number), "r"(second), "r"(third), "r"(fourth), "r"(fifth), "r"(sixth) : "memory");
#else
    static long (*volatile call)(long, ...) = syscall;
    long result = call(words[0], words[1], words[2], words[3], words[4], words[5], words[6]);
#endif
    return result;
}
