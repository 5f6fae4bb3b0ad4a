// What start-up needs of the process.
#pragma once

#include <sys/resource.h>

void claim_place(void);
void refuse_shared_pmi(void);
rlim_t allow_files(rlim_t count); // sets the soft limit, and returns the old one
