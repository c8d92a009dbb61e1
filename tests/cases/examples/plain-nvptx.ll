target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(i32 addrspace(1)* noalias %p, [2 x i8] %a) {
  ret void
}
