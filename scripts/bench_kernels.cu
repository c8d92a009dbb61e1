// The benchmark repeats nvcc's PTX for these kernels. They are templates with long names and many
// parameters, as a library's are, and each comes to about 17 KB.
#include <cuda_fp16.h>

namespace bench {

template <typename T> struct View {
    T *data;
    int rows, columns, stride;
};

template <typename T, int Tile, int Depth>
__global__ void multiply(View<const T> a, View<const T> b, View<T> c, float alpha, float beta)
{
    __shared__ float left[Depth][64], right[Depth][64];
    const int row = blockIdx.y * 64 + threadIdx.y * Tile, column = blockIdx.x * 64 + threadIdx.x * Tile;
    float sums[Tile][Tile] = {};

    for (int start = 0; start < a.columns; start += Depth) {
        for (int i = 0; i < Tile; i++) {
            left[threadIdx.x % Depth][threadIdx.y * Tile + i] = a.data[(row + i) * a.stride + start];
            right[threadIdx.y % Depth][threadIdx.x * Tile + i] = b.data[start * b.stride + column + i];
        }
        __syncthreads();
#pragma unroll
        for (int k = 0; k < Depth; k++)
            for (int i = 0; i < Tile; i++)
                for (int j = 0; j < Tile; j++)
                    sums[i][j] += left[k][threadIdx.y * Tile + i] * right[k][threadIdx.x * Tile + j];
        __syncthreads();
    }
    for (int i = 0; i < Tile; i++)
        for (int j = 0; j < Tile; j++) {
            T &result = c.data[(row + i) * c.stride + column + j];
            result = alpha * sums[i][j] + beta * float(result);
        }
}

template <typename T, int Items>
__global__ void softmax(View<const T> input, View<T> output, float scale)
{
    const T *from = input.data + blockIdx.x * input.stride + threadIdx.x;
    float values[Items], most = -INFINITY, sum = 0;

#pragma unroll
    for (int i = 0; i < Items; i++) {
        values[i] = threadIdx.x + 32 * i < input.columns ? scale * float(from[32 * i]) : -INFINITY;
        most = fmaxf(most, values[i]);
    }
    for (int lanes = 16; lanes > 0; lanes /= 2)
        most = fmaxf(most, __shfl_xor_sync(~0U, most, lanes));
#pragma unroll
    for (int i = 0; i < Items; i++)
        sum += values[i] = expf(values[i] - most);
    for (int lanes = 16; lanes > 0; lanes /= 2)
        sum += __shfl_xor_sync(~0U, sum, lanes);
#pragma unroll
    for (int i = 0; i < Items; i++)
        output.data[blockIdx.x * output.stride + threadIdx.x + 32 * i] = values[i] / sum;
}

template __global__ void multiply<float, 4, 12>(View<const float>, View<const float>, View<float>, float, float);
template __global__ void multiply<__half, 4, 8>(View<const __half>, View<const __half>, View<__half>, float, float);
template __global__ void softmax<float, 16>(View<const float>, View<float>, float);
template __global__ void softmax<__half, 16>(View<const __half>, View<__half>, float);

} // namespace bench
