.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
.set WIDE, 1
.if WIDE
.amdgpu_metadata
---
amdhsa.version: [ 1, 2 ]
amdhsa.kernels:
  - .name: copy
    .symbol: "copy.kd"
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 6
    .vgpr_count: 2
    .max_flat_workgroup_size: 1024
...
.end_amdgpu_metadata
.else
.amdgpu_metadata
---
amdhsa.version: [ 1, 2 ]
amdhsa.kernels:
  - .name: copy
    .symbol: "copy.kd"
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 6
    .vgpr_count: 2
    .max_flat_workgroup_size: 256
...
.end_amdgpu_metadata
.endif
