// Between these two calls no other thread runs, and the caller may make only raw system calls.
#pragma once

void hold_threads(void);
void release_threads(void);
