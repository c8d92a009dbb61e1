/* A block in a comment is no block:
.amdgpu_metadata
*/
.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
.amdgpu_metadata
---
custom.config:
  Tile: [16, 16]
amdhsa.version: [ 1, 2 ]
amdhsa.kernels:
  # The copy kernel, café
  - .args:
      - { .name: out, .size: 8, .offset: 0, .value_kind: global_buffer }
    .symbol: 'copy.kd'
    .name: copy   ; not the argument's name
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 6
    .vgpr_count: 2
    // tuned by hand
    .max_flat_workgroup_size : 0x100  # at most
  - .reqd_workgroup_size : [64, 1, 1]   ; one wave
    .name: "fixed"
    .symbol: "fixed.kd"
    .max_flat_workgroup_size: "256"
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 6
    .vgpr_count: 2
    .workgroup_size_hint:
    - 0100 # octal
    - 1
    - 1
...
.end_amdgpu_metadata
.text
	s_endpgm
