version: 1
rules:
  - kernel: scale
    max_threads: 128
    min_blocks: 4       # AMDGPU has no such key, and passes over it
