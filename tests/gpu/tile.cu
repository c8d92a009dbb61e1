// 100 live accumulators: close to the 128 registers that two 256-thread blocks per SM allow.
extern "C" __global__ void tile(const float *in, float *out, int steps) {
  float sums[10][10] = {};
  int thread = blockIdx.x * blockDim.x + threadIdx.x;
  int stride = gridDim.x * blockDim.x;
  for (int step = 0; step < steps; step++) {
    float x[10], y[10];
#pragma unroll
    for (int i = 0; i < 10; i++) {
      x[i] = in[((step + i) & 15) * stride + thread];
      y[i] = in[((step * 3 + i) & 15) * stride + thread];
    }
#pragma unroll
    for (int i = 0; i < 100; i++) sums[i / 10][i % 10] += x[i / 10] * y[i % 10];
  }
#pragma unroll
  for (int i = 0; i < 100; i++) out[i * stride + thread] = sums[i / 10][i % 10];
}
