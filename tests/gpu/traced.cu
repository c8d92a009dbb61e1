// Makes the launches that the stored traces describe, as a program or as a library for PyTorch.
#include <cstdio>

#include "kernels.cu"

extern "C" int launch_all() {
  float *floats = nullptr;
  double *doubles = nullptr;
  cudaError_t error = cudaMalloc(&floats, 1 << 20);
  if (error == cudaSuccess) error = cudaMalloc(&doubles, 1 << 20);
  if (error == cudaSuccess) {
    run(floats, doubles);
    error = cudaGetLastError();
  }
  if (error == cudaSuccess) error = cudaDeviceSynchronize();
  if (error != cudaSuccess) std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  return error != cudaSuccess;
}

int main() { return launch_all(); }
