# How app.cu launches its kernels.
rules:
  - {kernel: smooth, launches: [{block: 256}]}
  - {kernel: correlate, launches: [{block: 1024}]}
