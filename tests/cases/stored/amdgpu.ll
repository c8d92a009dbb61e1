; Kernels whose figures 0.2.0 counted otherwise. amdgpu-baseline.json is its listing of this for gfx942, from llc 22.
target triple = "amdgcn-amd-amdhsa"
@tile = addrspace(3) global [13000 x i8] poison

define amdgpu_kernel void @whole_groups() "amdgpu-flat-work-group-size"="1024,1024" {
  call void asm sideeffect "", "~{v69}"()
  ret void
}

define amdgpu_kernel void @sgpr_granule() "amdgpu-flat-work-group-size"="256,256" {
  call void asm sideeffect "", "~{s92},~{v9}"()
  ret void
}

define amdgpu_kernel void @lds_granule() "amdgpu-flat-work-group-size"="256,256" {
  store volatile i8 1, ptr addrspace(3) @tile
  ret void
}

define amdgpu_kernel void @descriptor() "amdgpu-flat-work-group-size"="256,256" "amdgpu-waves-per-eu"="1,2" {
  call void asm sideeffect "", "~{v19}"()
  ret void
}

define internal void @callee() noinline norecurse {
  %frame = alloca [8 x i32], addrspace(5)
  store volatile i32 0, ptr addrspace(5) %frame
  ret void
}

define amdgpu_kernel void @caller() "amdgpu-flat-work-group-size"="256,256" {
  call void @callee()
  ret void
}
