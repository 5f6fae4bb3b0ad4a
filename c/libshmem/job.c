#include "job.h"

struct job job;
