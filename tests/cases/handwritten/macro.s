.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
.set OLD, 0
.macro METADATA name, wg_x, arguments
.if OLD == 0
.amdgpu_metadata
---
amdhsa.version: [ 1, 2 ]
amdhsa.kernels:
  - .name: \name\()
    .symbol: "\name\().kd"
    .kernarg_segment_size: 8
    .kernarg_segment_align: 8
    .group_segment_fixed_size: 0
    .private_segment_fixed_size: 0
    .wavefront_size: 64
    .sgpr_count: 6
    .vgpr_count: 2
    .max_flat_workgroup_size: \wg_x
    .reqd_workgroup_size : [\wg_x, 1, 1]
    .args:
    \arguments
...
.end_amdgpu_metadata
.else
.amd_amdgpu_hsa_metadata
{ Version: [ 1, 0 ],
    Kernels:
    - { Name: old, SymbolName: 'old@kd',
        Attrs: { ReqdWorkGroupSize: [ \wg_x, 1, 1 ] },
        CodeProps: { KernargSegmentSize: 8, MaxFlatWorkGroupSize: 512 } }
}
.end_amd_amdgpu_hsa_metadata
.endif
.endm
METADATA copy, 128
