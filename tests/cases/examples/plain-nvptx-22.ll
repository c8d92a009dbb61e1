target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @k(ptr captures(none) %p) #0 {
  ret void
}

attributes #0 = { nounwind "target-cpu"="sm_90" }
