// The few declarations clang needs to compile HIP without a ROCm installation.
#define __global__ __attribute__((global))
#define LANE __builtin_amdgcn_workitem_id_x()
struct dim3 {
    unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
