// A finished program whose kernel takes too many registers for its block of 1024 threads.
// It exits 0 if the kernel ran and gave the right values, and 3 if the GPU refused the launch.
#include <cstdio>
#include <vector>

constexpr int THREADS = 1024, HELD = 100;

extern "C" __global__ void reverse(volatile int *p) {
  int held[HELD];
#pragma unroll
  for (int i = 0; i < HELD; i++) held[i] = p[i * THREADS + threadIdx.x];
#pragma unroll
  for (int i = 0; i < HELD; i++) p[i * THREADS + threadIdx.x] = held[HELD - 1 - i];
}

int main() {
  std::vector<int> values(THREADS * HELD);
  const size_t bytes = values.size() * sizeof(int);
  int *device = nullptr;
  for (size_t i = 0; i < values.size(); i++) values[i] = i;
  cudaError_t error = cudaMalloc(&device, bytes);
  if (error == cudaSuccess) error = cudaMemcpy(device, values.data(), bytes, cudaMemcpyHostToDevice);
  if (error == cudaSuccess) {
    reverse<<<1, THREADS>>>(device);
    error = cudaGetLastError();
  }
  if (error == cudaSuccess) error = cudaMemcpy(values.data(), device, bytes, cudaMemcpyDeviceToHost);
  if (error != cudaSuccess) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return error == cudaErrorLaunchOutOfResources ? 3 : 1;
  }
  for (int i = 0; i < THREADS * HELD; i++)
    if (values[i] != (HELD - 1 - i / THREADS) * THREADS + i % THREADS) {
      std::fprintf(stderr, "value %d is wrong\n", i);
      return 1;
    }
  return 0;
}
