// Kernels that take as many registers as -maxrregcount allows. Given no memory they return at once,
// so they can be launched with any block.
__device__ __forceinline__ void reverse(volatile int *p) {
  int held[250];
#pragma unroll
  for (int i = 0; i < 250; i++) held[i] = p[i];
#pragma unroll
  for (int i = 0; i < 250; i++) p[i] = held[249 - i];
}

extern "C" __global__ void hungry(int *p) {
  if (p) reverse(p);
}

extern "C" __global__ void with_shared(int *p) {
  __shared__ int fixed[2500];
  extern __shared__ int sized[];
  if (!p) return;
  fixed[threadIdx.x] = sized[p[0]];
  __syncthreads();
  p[1] = fixed[p[2]];
}
