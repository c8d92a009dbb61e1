// For tune --time. `spilling` is compiled for 1024 threads and spills for that, but runs with 128.
// `steady` waits for a fixed number of clock cycles, so no bound can make it faster.
// It exits 0 if both ran and the values are right.
#include <cstdio>
#include <vector>

constexpr int THREADS = 128, BLOCKS = 1024, ALL = THREADS * BLOCKS, HELD = 120, LAUNCHES = 20;

__global__ void __launch_bounds__(1024) spilling(volatile int *p) {
  int held[HELD];
  p += blockIdx.x * THREADS + threadIdx.x;
#pragma unroll
  for (int i = 0; i < HELD; i++) held[i] = p[i * ALL];
#pragma unroll
  for (int i = 0; i < HELD; i++) p[i * ALL] = held[HELD - 1 - i];
}

// It holds values too, so that it has trials to turn down.
__global__ void steady(volatile int *p) {
  const long long start = clock64();
  int held[48];
#pragma unroll
  for (int i = 0; i < 48; i++) held[i] = p[i * ALL + threadIdx.x];
  while (clock64() - start < 2000000) {}
#pragma unroll
  for (int i = 0; i < 48; i++) p[i * ALL + threadIdx.x] = held[i];
}

int main() {
  std::vector<int> values(ALL * HELD);
  const size_t bytes = values.size() * sizeof(int);
  int *device = nullptr;
  for (size_t i = 0; i < values.size(); i++) values[i] = i;
  cudaError_t error = cudaMalloc(&device, bytes);
  if (error == cudaSuccess) error = cudaMemcpy(device, values.data(), bytes, cudaMemcpyHostToDevice);
  for (int i = 0; i < LAUNCHES && error == cudaSuccess; i++) {
    spilling<<<BLOCKS, THREADS>>>(device);
    steady<<<1, THREADS>>>(device);
    error = cudaGetLastError();
  }
  if (error == cudaSuccess) error = cudaMemcpy(values.data(), device, bytes, cudaMemcpyDeviceToHost);
  if (error != cudaSuccess) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return 1;
  }
  // An even number of reversals restores the order.
  for (int i = 0; i < ALL * HELD; i++)
    if (values[i] != i) {
      std::fprintf(stderr, "value %d is wrong\n", i);
      return 1;
    }
  return 0;
}
