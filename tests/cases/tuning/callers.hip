// Two kernels share a function that is not static, and that wants more than 128 VGPRs.
#ifndef FIRST
#define FIRST
#endif
#ifndef SECOND
#define SECOND
#endif
enum { N = 140 };

__attribute__((device, noinline)) void mix(float *p, int steps) {
  float w[N];
  p += __builtin_amdgcn_workitem_id_x();
#pragma unroll
  for (int i = 0; i < N; i++) w[i] = p[i];
#pragma nounroll
  for (int s = 0; s < steps; s++)
#pragma unroll
    for (int i = 0; i < N; i++) w[i] = w[i] * w[(i + 7) % N] + 1;
#pragma unroll
  for (int i = 0; i < N; i++) p[i] = w[i];
}

extern "C" __attribute__((global, FIRST)) void first(float *p, int steps) { mix(p, steps); }
extern "C" __attribute__((global, SECOND)) void second(float *p, int steps) { mix(p + 1, -steps); }
