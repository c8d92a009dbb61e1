.hsa_code_object_version 2,1
.hsa_code_object_isa 9,0,1,"AMD","AMDGPU"
.amd_amdgpu_hsa_metadata
{ Version: [ 1, 0 ],
    Kernels:
    - { Name: copy, SymbolName: 'copy@kd',
        CodeProps:
          { KernargSegmentSize: 8, GroupSegmentFixedSize: 0, PrivateSegmentFixedSize: 0,
            KernargSegmentAlign: 8, WavefrontSize: 64, MaxFlatWorkGroupSize: 256 }
        Args:
        - { Name: from, Size: 4, Align: 4, ValueKind: ByValue }
        - { Name: to, Size: 4, Align: 4, ValueKind: ByValue }  ; no commas, as LLVM allows
      }
    - { Name: fixed, SymbolName: 'fixed@kd',
        Attrs:
          { ReqdWorkGroupSize: [ 64, 1, 1 ] }
        CodeProps:
          { KernargSegmentSize: 0, GroupSegmentFixedSize: 0, PrivateSegmentFixedSize: 0,
            KernargSegmentAlign: 8, WavefrontSize: 64, MaxFlatWorkGroupSize: 256 }
      }
}
.end_amd_amdgpu_hsa_metadata
