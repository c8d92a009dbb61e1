// With no bound, heavy takes more registers than a block of 1024 threads can have.
// Under -DBY_ARCH it is another program for each GPU.
__device__ __noinline__ float shared_callee(const float *p) {
  float sum = 0;
  for (int i = 0; i < p[0]; i++) sum += p[i] * sum + 1;
  return sum;
}

extern "C" __global__ void heavy(volatile float *p) {
  float held[80];
#pragma unroll
  for (int i = 0; i < 80; i++) held[i] = p[i];
#pragma unroll
  for (int i = 0; i < 80; i++) p[i] = held[79 - i];
#ifdef BY_ARCH
  p[80] = __CUDA_ARCH__;
#endif
}

extern "C" __global__ void light(float *p) { p[threadIdx.x] = shared_callee(p); }
