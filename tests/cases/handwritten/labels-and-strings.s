.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
.rodata
pattern: .asciz "\"src/*.c\""
.byte '"' /* A block in a comment is no block:
.amdgpu_metadata
*/
.if 0
.amdhsa_kernel retired
.end_amdhsa_kernel
.endif
first: second:.amdgpu_metadata
---
amdhsa.version: [ 1, 2 ]
amdhsa.printf: [ "1:0:see \"a://b\"" ]
amdhsa.kernels:
  - .name: copy
    .symbol: copy.kd
    .kernarg_segment_size: 0
    .kernarg_segment_align: 4
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 6
    .vgpr_count: 2
    .max_flat_workgroup_size: 0o400
...
.end_amdgpu_metadata
