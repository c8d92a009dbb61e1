/* One source for both vendors. On NVPTX, llc drops reqd_work_group_size without a word. */
#ifdef __NVPTX__
#define LOCAL_ID __nvvm_read_ptx_sreg_tid_x()
#else
#define LOCAL_ID __builtin_amdgcn_workitem_id_x()
#endif

kernel void scale(global float *values, float factor)
{
    values[LOCAL_ID] *= factor;
}

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void clear(global float *values)
{
    values[LOCAL_ID] = 0;
}
