// One kernel for each way in which a figure can depend on more than the kernel's own code.
#define KERNEL extern "C" __global__ void

__device__ __noinline__ void reverse(volatile int *p)
{
    int v[40];
#pragma unroll
    for (int i = 0; i < 40; i++) v[i] = p[i];
#pragma unroll
    for (int i = 39; i >= 0; i--) p[i] = v[i];
}

__device__ __noinline__ int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

__shared__ int common[30];

KERNEL caller(int *p) { reverse(p); }
KERNEL recursive(int *p) { p[0] = fib(p[1]); }
KERNEL allocates(int *p) { volatile int *q = (int *)alloca(p[0]); q[p[1]] = 1; p[0] = q[p[2]]; }
KERNEL own_shared(int *p) { __shared__ int s[25]; s[p[0]] = 1; __syncthreads(); p[1] = s[p[2]]; }
KERNEL writes_common(int *p) { common[p[0]] = p[1]; }
KERNEL reads_common(int *p) { p[0] = common[p[1]]; }
