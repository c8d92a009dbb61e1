.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .workgroup_size_hint: [8, 8, 1], .name: copy, .symbol: copy.kd, .max_flat_workgroup_size: 256,
      .kernarg_segment_size: 8, .kernarg_segment_align: 8, .group_segment_fixed_size: 0,
      .private_segment_fixed_size: 0, .wavefront_size: 64, .sgpr_count: 6, .vgpr_count: 2 }
  - { .name: fixed, .symbol: fixed.kd, .max_flat_workgroup_size: 256,
      .kernarg_segment_size: 8, .kernarg_segment_align: 8, .group_segment_fixed_size: 0,
      .private_segment_fixed_size: 0, .wavefront_size: 64, .sgpr_count: 6, .vgpr_count: 2,
      .workgroup_size_hint: [8, 8, 1], .reqd_workgroup_size: [64, 1, 1] }
...
.end_amdgpu_metadata
