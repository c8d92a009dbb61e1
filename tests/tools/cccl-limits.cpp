// Prints the limits of each GPU that CCCL knows, under the column names of nvidia-targets.tsv.
#include <cstdio>
#include <cuda/devices>
#include <initializer_list>

int main()
{
    std::puts("sm threads blocks sm_regs block_regs shared_kb block_kb reserved");
    for (int sm : {60, 61, 62, 70, 75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121}) {
        const cuda::arch_traits_t gpu = cuda::arch_traits_for(cuda::compute_capability{sm});
        std::printf("%d %d %d %d %d %zu %zu %zu\n", sm, gpu.max_threads_per_multiprocessor,
                    gpu.max_blocks_per_multiprocessor, gpu.max_registers_per_multiprocessor,
                    gpu.max_registers_per_block, gpu.max_shared_memory_per_multiprocessor >> 10,
                    gpu.max_shared_memory_per_block_optin >> 10,
                    gpu.reserved_shared_memory_per_block);
    }
}
