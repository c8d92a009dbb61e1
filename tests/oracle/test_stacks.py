"""A cubin records only the fixed part of a stack, even where the rest has no bound."""
import re

from support.harness import Case, main

SOURCE = r"""
#define KERNEL extern "C" __global__ void
#define CALLEE __device__ __noinline__ int
#define FRAME(words) volatile int frame[words]; for (int i = 0; i < words; i++) frame[i] = p[i]
#define ALLOCA volatile int *more = (int *)alloca(4 * n); for (int i = 0; i < n; i++) more[i] = p[i]

CALLEE odd(int *p, int n);
CALLEE even(int *p, int n) { return n ? odd(p, n - 1) * p[n] + 1 : 1; }
CALLEE odd(int *p, int n) { return n ? even(p, n - 1) * p[n] + 2 : 0; }
CALLEE allocate(int *p, int n) { ALLOCA; return more[p[0]]; }
CALLEE small(int *p, int n) { FRAME(8); return frame[n]; }
CALLEE large(int *p, int n) { FRAME(20); return frame[n]; }
__device__ int (*table[2])(int *, int) = {small, large};

KERNEL grows_by_recursion(int *p, int n) { FRAME(64); *p = frame[n] + even(p, n); }
KERNEL grows_by_alloca(int *p, int n) { FRAME(64); ALLOCA; *p = frame[n] + more[p[1]]; }
KERNEL grows_without_frame(int *p, int n) { int *more = (int *)alloca(4 * n); more[p[0]] = n; *p = more[p[1]]; }
KERNEL grows_in_callee(int *p, int n) { FRAME(64); *p = frame[n] + allocate(p, n); }
KERNEL fixed_alone(int *p, int n) { FRAME(64); *p = frame[n]; }
KERNEL fixed_with_callee(int *p, int n) { FRAME(64); *p = frame[n] + small(p, n); }
KERNEL fixed_with_pointer(int *p, int n) { FRAME(64); *p = frame[n] + table[n & 1](p, n); }
KERNEL fixed_in_callees(int *p, int n) { *p = table[n & 1](p, n); }
"""


class Stacks(Case):
    def test_a_fixed_frame_does_not_hide_a_stack_that_grows(self):
        self.run_program("nvcc", "-arch=compute_75", "-ptx", self.write("k.cu", SOURCE), "-o", "k.ptx")
        # With -g, each callee has a section of its own.
        for options in "-arch=sm_75", "-arch=sm_90", "-arch=sm_120", "-arch=sm_90 -g":
            with self.subTest(options):
                self.run_program("ptxas", *options.split(), "k.ptx", "-o", "k.cubin")
                usage = self.run_program("cuobjdump", "-res-usage", "k.cubin").out
                fixed = {name: int(size) for name, size in re.findall(r"Function (fixed\w+):\s.*STACK:(\d+)", usage)}
                ours = {kernel["symbol"]: kernel["resources"]["stack_bytes"]
                        for kernel in self.kernels("ptx-fix", "--resources", "k.cubin")}
                self.assertEqual(ours, {**fixed, **dict.fromkeys(re.findall(r"grows_\w+", SOURCE))})

    def test_alloca_shows_in_debug_code_that_has_no_local_stores(self):
        self.run_program("nvcc", "-arch=sm_90", "-G", "-cubin", self.write("k.cu", SOURCE))
        kernel, = self.kernels("ptx-fix", "--resources", "-k", "grows_without_frame", "k.cubin")
        self.assertIsNone(kernel["resources"]["stack_bytes"])


main()
