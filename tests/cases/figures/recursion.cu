// Each kernel's own frame is larger than any callee's, so the sizes alone do not show the recursion.
#define FRAME(words) volatile int frame[words]; for (int i = 0; i < words; i++) frame[i] = p[i]
__device__ __noinline__ int framed(int *p, int n) { FRAME(8); return frame[n]; }
__device__ __noinline__ int again(int *p, int n) { return n ? again(p, n - 1) * p[n] + again(p, n / 2) : 1; }
extern "C" __global__ void calls(int *p, int n) { FRAME(200); *p = frame[n] + framed(p, n); }
extern "C" __global__ void recurses(int *p, int n) { FRAME(200); *p = frame[n] + again(p, n); }
