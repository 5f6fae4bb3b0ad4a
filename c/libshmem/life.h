// Starting and ending.
#pragma once

#include "base.h"

void initialise(struct call call);
void initialise_once(struct call call);
void finalize(struct call call);
int my_pe(struct call call);
int n_pes(struct call call);
