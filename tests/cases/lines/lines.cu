// Kernels that use their stacks in each way, once they are compiled with -maxrregcount=24.
#include "lines.h"

extern "C" __global__ void inlined(float *data, int rounds)
{
    data[threadIdx.x] = hoard<24>(data, rounds);
}

extern "C" __global__ void array(float *data, int index)
{
    float local[32];
#pragma unroll 1
    for (int i = 0; i < 32; i++)
        local[i] = data[i];
    data[threadIdx.x] = local[index];
}

extern "C" __global__ void plain(float *data)
{
    data[threadIdx.x] = 0;
}

#ifndef NO_CALLS
__device__ __noinline__ float hungry(const float *data, int rounds)
{
    return hoard<40>(data, rounds);
}

extern "C" __global__ void caller(float *data, int rounds)
{
    const float own = hoard<28>(data, rounds);
    data[threadIdx.x] = own + hungry(data + 1, rounds);
}

__device__ __noinline__ float pick(const float *data, int index)
{
    float local[8];
    for (int i = 0; i < 8; i++)
        local[i] = data[i];
    return local[index];
}

extern "C" __global__ void framed(float *data, int index)
{
    data[threadIdx.x] = pick(data, index);
}
#endif
