"""usage: trace_with_pytorch.py LIBRARY TRACE. The profiler sees every kernel of its process, so also the library's."""
import ctypes
import sys

import torch

library = ctypes.CDLL(sys.argv[1])
torch.cuda.synchronize()
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
    status = library.launch_all()
profile.export_chrome_trace(sys.argv[2])
sys.exit(status)
