// Holds N values at once, which spills under a low cap on registers.
template <int N> __device__ __forceinline__ float hoard(const float *in, int rounds)
{
    float held[N], sum = 0;
#pragma unroll
    for (int i = 0; i < N; i++)
        held[i] = in[i * blockDim.x + threadIdx.x];
#pragma unroll 1
    for (int round = 0; round < rounds; round++)
#pragma unroll
        for (int i = 0; i < N; i++)
            held[i] = held[i] * held[(i + 1) % N] + 1;
#pragma unroll
    for (int i = 0; i < N; i++)
        sum += held[i];
    return sum;
}
