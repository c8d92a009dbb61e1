/* Holds the verdict cannot-launch against real launches, on both sides of each limit. */
#ifndef LB_TESTS_GPU_LAUNCHES_H
#define LB_TESTS_GPU_LAUNCHES_H

#include "gpu/check.h"

/* `path` is a cubin of hungry.cu. */
void check_launches(struct bench *bench, const char *path);

#endif
