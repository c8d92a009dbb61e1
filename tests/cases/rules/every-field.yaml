version: 1
rules:
  - kernel: "app::blur*"        # always launched with at most 512 threads
    if_unset: true
    max_threads: 512
  - kernel: "app::gemm<float, *>"
    max_threads: 256
    min_blocks: 2
  - kernel: "app::gemm<float, *>"
    arch: [sm_90, "sm_10?"]
    min_blocks: 3
  - kernel: "*Box"
    order: sycl
    required_threads: [4, 32]
    strip: [min_blocks]
  - {kernel: k, .maxnreg: 64, reqnctapercluster: 2x1, hint-threads: "8, 8"}
  - {kernel: '*', if_unset: yes, max_cluster_blocks: 4, strip: hint_threads}
