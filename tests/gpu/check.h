/* What the parts of the GPU check share. */
#ifndef LB_TESTS_GPU_CHECK_H
#define LB_TESTS_GPU_CHECK_H

#include <cuda.h>

#include "support/outcome.h"

struct bench {
    struct slice ptx;
    CUdevice device;
    char arch[16];
    int major;
    CUdeviceptr in, out;
    float *expected, *actual;
    int failures;
};

/* Ends the program if a call of the driver has failed. */
void must(CUresult result, const char *call);
#define MUST(call) must((call), #call)

void expect(struct bench *bench, bool holds, const char *claim);
uint32_t attribute(CUfunction function, CUfunction_attribute which);

#endif
