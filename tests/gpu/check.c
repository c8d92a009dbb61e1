#include "gpu/check.h"

#include <stdio.h>
#include <stdlib.h>

void must(CUresult result, const char *call)
{
    if (result == CUDA_SUCCESS)
        return;
    (void)fprintf(stderr, "gpu-check: %s failed with error %d\n", call, (int)result);
    exit(EXIT_FAILURE);
}

void expect(struct bench *bench, bool holds, const char *claim)
{
    (void)printf("%s: %s\n", holds ? "ok" : "FAILED", claim);
    bench->failures += !holds;
}

uint32_t attribute(CUfunction function, CUfunction_attribute which)
{
    int value = 0;
    MUST(cuFuncGetAttribute(&value, which, function));
    return (uint32_t)value;
}
