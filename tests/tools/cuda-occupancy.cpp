// Prints "SM THREADS REGISTERS SHARED BARRIERS BLOCKS" over a grid, as cuda_occupancy.h has it.
// With any argument, prints "SM REGISTERS THREADS": the largest block that launches.
// The device properties are inputs. cccl-limits.cpp is what confirms them.
#include <cstdio>
#include <cuda_occupancy.h>
#include <initializer_list>

struct Device {
    int sm, threads, block_registers;
    size_t shared_kb, block_kb;
};

static const Device devices[] = {
    {50, 2048, 65536, 64, 48},    {52, 2048, 65536, 96, 48},    {53, 2048, 32768, 64, 48},
    {60, 2048, 65536, 64, 48},    {61, 2048, 65536, 96, 48},    {62, 2048, 32768, 64, 48},
    {70, 2048, 65536, 96, 96},    {72, 2048, 65536, 96, 96},    {75, 1024, 65536, 64, 64},
    {80, 2048, 65536, 164, 163},  {86, 1536, 65536, 100, 99},   {87, 1536, 65536, 164, 163},
    {88, 1536, 65536, 100, 99},   {89, 1536, 65536, 100, 99},   {90, 2048, 65536, 228, 227},
    {100, 2048, 65536, 228, 227}, {101, 1536, 65536, 228, 227}, {103, 2048, 65536, 228, 227},
    {110, 1536, 65536, 228, 227}, {120, 1536, 65536, 100, 99},  {121, 1536, 65536, 100, 99},
};

static int blocks(const Device &device, int threads, int registers, size_t shared, int barriers)
{
    cudaOccDeviceProp properties;
    cudaOccFuncAttributes function;
    const cudaOccDeviceState state;
    cudaOccResult result;

    properties.computeMajor = device.sm / 10;
    properties.computeMinor = device.sm % 10;
    properties.maxThreadsPerBlock = function.maxThreadsPerBlock = 1024;
    properties.maxThreadsPerMultiprocessor = device.threads;
    properties.regsPerBlock = device.block_registers;
    properties.regsPerMultiprocessor = 65536;
    properties.warpSize = 32;
    properties.numSms = 1;
    properties.sharedMemPerBlock = 48 << 10;
    properties.sharedMemPerMultiprocessor = device.shared_kb << 10;
    properties.sharedMemPerBlockOptin = function.maxDynamicSharedSizeBytes = device.block_kb << 10;
    properties.reservedSharedMemPerBlock = device.sm >= 80 ? 1024 : 0;
    function.numRegs = registers;
    function.numBlockBarriers = barriers;
    function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &properties, &function, &state, threads,
                                                shared))
        return -1;
    return result.activeBlocksPerMultiprocessor;
}

static void print_largest_blocks()
{
    for (const Device &device : devices)
        for (int registers = 1; registers <= 255; registers++) {
            int threads = 1024;
            while (threads > 0 && blocks(device, threads, registers, 0, 0) <= 0)
                threads--;
            std::printf("%d %d %d\n", device.sm, registers, threads);
        }
}

static void print_grid()
{
    for (const Device &device : devices)
        for (int threads :
             {1, 32, 33, 64, 96, 128, 160, 192, 256, 288, 384, 512, 640, 768, 1000, 1024, 1025})
            for (int registers :
                 {0, 8, 24, 32, 33, 40, 56, 64, 65, 80, 96, 128, 130, 168, 200, 255})
                for (size_t shared :
                     {0, 1, 2900, 7169, 16384, 49152, 49153, 65536, 101376, 166912, 232448, 232449})
                    for (int barriers : {0, 1, 5})
                        std::printf("%d %d %d %zu %d %d\n", device.sm, threads, registers, shared,
                                    barriers, blocks(device, threads, registers, shared, barriers));
}

int main(int argc, char **)
{
    if (argc > 1)
        print_largest_blocks();
    else
        print_grid();
}
