// Giving a child of fork statics of its own.
#pragma once

void register_fork_handlers(void); // only for load.c
