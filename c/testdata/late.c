// A library that does not link libgoshmem, and is loaded after it. So its destructor is among the last.
#include <stdio.h>

__attribute__((destructor)) static void leave(void) { printf("late destructor;"); }
