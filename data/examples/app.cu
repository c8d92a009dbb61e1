// The program of the guides. One kernel spills, and the other cannot launch on NVIDIA GPUs.
// Both nvcc and hipcc compile it.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define cudaGetLastError hipGetLastError
#endif

constexpr int STRIDE = 4096;
__device__ float samples[256 * STRIDE];

// Its bound allows the largest block there is, which leaves too few registers for the window.
__global__ void __launch_bounds__(1024) smooth(int steps)
{
    float *column = samples + blockIdx.x * blockDim.x + threadIdx.x;
    float window[64];
#pragma unroll
    for (int i = 0; i < 64; i++) window[i] = column[i * STRIDE];
    for (int step = 0; step < steps; step++)
#pragma unroll
        for (int i = 0; i < 64; i++) window[i] = window[i] * window[(i + 7) % 64] + 0.5f;
#pragma unroll
    for (int i = 0; i < 64; i++) column[i * STRIDE] = window[i];
}

// It has no bound, so nvcc gives it more registers than a block of 1024 threads can have.
__global__ void correlate(int steps)
{
    float *column = samples + blockIdx.x * blockDim.x + threadIdx.x;
    float sums[5][9] = {};
    for (int step = 0; step < steps; step++)
#pragma unroll
        for (int i = 0; i < 5; i++)
#pragma unroll
            for (int j = 0; j < 9; j++)
                sums[i][j] += column[(step + i) * STRIDE] * column[(step + j) * STRIDE + 1];
#pragma unroll
    for (int i = 0; i < 5; i++)
#pragma unroll
        for (int j = 0; j < 9; j++) column[(i * 9 + j) * STRIDE] = sums[i][j];
}

int main()
{
    smooth<<<16, 256>>>(100);
    correlate<<<4, 1024>>>(100);
    return cudaGetLastError();
}
