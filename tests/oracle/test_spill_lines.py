"""The source lines that -Wspills gives are those of nvdisasm -g, and a stack without spills is told for what it is."""
import collections
import re

from support.harness import CASES, Case, main, needs_libdw

SOURCE = CASES / "lines/lines.cu"
ARCHES = "sm_80", "sm_90", "sm_120"
# Both objects hold the header's lines and a copy of `shared`, of which the linker drops one.
PART = """#include "lines.h"
inline __device__ __noinline__ float shared(const float *data, int rounds) { return hoard<30>(data, rounds); }
__device__ float far(const float *data, int rounds);
"""
NEAR = PART + """extern "C" __global__ void near(float *data, int rounds)
{ *data = hoard<26>(data, rounds) + far(data, rounds) + shared(data + 1, rounds); }
"""
FAR = PART + """__device__ float far(const float *data, int rounds)
{ return hoard<36>(data, rounds) + shared(data + 2, rounds); }
"""
# The spills lie on many lines, so that which three have the most is a real question.
SPREAD = "\n".join([
    'extern "C" __global__ void spread(volatile float *data) {',
    *(f"float v{i} = data[{i}];" for i in range(60)),
    *("".join(f"data[{i}] = v{(i * 7 + j * 11) % 60};" for j in range(i % 9 + 1)) for i in range(40)),
    *(f"data[{i}] = v{i};" for i in range(60)), "}\n"])
AMD = """
__attribute__((noinline)) int pick(global int *p) { volatile int a[8]; a[p[0]] = 1; return a[p[1]]; }
kernel void array(global int *p) { volatile int a[8]; a[p[0]] = 1; *p = a[p[1]]; }
kernel void framed(global int *p) { *p = pick(p); }
kernel void plain(global int *p) { *p = 0; }
"""
LOCALS = "its stack holds no spills, but a local array or variable"
CALLS = "it has no spills of its own, and its stack holds the frames of calls"
EITHER = "it has no spills of its own, and its stack is for calls or for a local array"


class Compiled(Case):
    def nvcc(self, arch, *arguments):
        self.run_program("nvcc", f"-arch={arch}", "-maxrregcount=24", "-I", SOURCE.parent, *arguments)


@needs_libdw
class Lines(Compiled):
    def theirs(self, cubin):
        """{kernel: {(file, line) or None: spills}}, with those of all the functions that it calls.
        nvdisasm has each instruction's line, and cuobjdump says which instructions are spills."""
        parts = re.findall(r"^\.nv\.info\.(\S+)\n(.*?)(?=^\.)", self.run_program("cuobjdump", "-elf", cubin).out, re.M | re.S)
        listed = {(name, int(offset, 16)) for name, part in parts for offset in re.findall(r"SpillRefill.*0x(\w+)", part)}
        spills, calls = collections.defaultdict(collections.Counter), collections.defaultdict(set)
        function = place = None
        text = self.run_program("nvdisasm", "-g", "-c", cubin).out
        for line in text.splitlines():
            if match := re.match(r"\s*\.section\s+\.text\.([^,]+),", line):
                function, place = match[1], None
            elif match := re.match(r'\s*//## File "(.*?)", line (\d+)', line):
                place = match[1], int(match[2])
            elif (match := re.match(r"\s*/\*(\w+)\*/", line)) and (function, int(match[1], 16)) in listed:
                spills[function][place] += 1
            elif match := re.search(r"CALL\.ABS.*`\((\S+)\)", line):
                calls[function].add(match[1])

        def reach(name):
            return {name}.union(*map(reach, calls[name]))
        return {name: sum((spills[f] for f in reach(name)), collections.Counter())
                for name in re.findall(r'\.other\s+(\w+),@"STO_CUDA_ENTRY', text)}

    def assert_same(self, kernels, cubin, holder=None):
        """`kernels` are those that must spill. Returns the messages."""
        messages, ours, theirs = self.launchbounds("check", "-Wspills", holder or cubin).err, {}, self.theirs(cubin)
        for finding in re.split(r"warning: (?=')", messages)[1:]:
            name, total = re.match(r"'(\w+)' has (\d+) spill", finding).groups()
            lines = re.findall(r"^(.*):(\d+): note: (\d+) of them", finding, re.M)
            ours[name] = int(total), [((file, int(line)), int(count)) for file, line, count in lines]
        expected = {name: (sum(theirs[name].values()), sorted(
            (item for item in theirs[name].items() if item[0] and item[0][1]), key=lambda item: (-item[1], item[0]))[:3])
            for name in kernels}
        self.assertEqual(ours, expected)
        self.assertTrue(all(lines for _, lines in ours.values()), ours)
        return messages

    def test_inlined_and_called_functions(self):
        source = self.write("k.cu", SOURCE.read_text() + SPREAD)
        for arch in ARCHES:
            with self.subTest(arch):
                self.nvcc(arch, "-lineinfo", "-cubin", source)
                messages = self.assert_same(["inlined", "caller", "spread"], "k.cubin")
                self.assertIn("lines.h:", messages)
                self.assertNotIn("-lineinfo", messages)

    def test_debug_code(self):
        self.nvcc("sm_90", "-G", "-cubin", self.write("k.cu", SPREAD))
        self.assert_same(["spread"], "k.cubin")

    def test_before_and_after_the_device_link(self):
        near, far = self.write("near.cu", NEAR + SPREAD), self.write("far.cu", FAR)
        for arch in ARCHES:
            with self.subTest(arch):
                self.nvcc(arch, "-lineinfo", "-rdc=true", "-cubin", near, far)
                # A kernel that calls has no figures until it is linked.
                self.assert_same(["spread"], "near.cubin")
                self.run_program("nvlink", f"-arch={arch}", "far.cubin", "near.cubin", "-o", "k.cubin")
                self.assertNotIn("-lineinfo", self.assert_same(["near", "spread"], "k.cubin"))
        self.nvcc(arch, "-rdc=true", "-cubin", far)
        self.run_program("nvlink", f"-arch={arch}", "far.cubin", "near.cubin", "-o", "k.cubin")
        self.assertEqual(self.assert_same(["near", "spread"], "k.cubin").count("all its functions with -lineinfo"), 1)

    def test_inside_a_program(self):
        source = self.write("k.cu", SOURCE.read_text() + "int main() {}\n")
        self.nvcc("compute_90", "-code=sm_90", "-lineinfo", "-Xfatbin=-compress-all", source, "-o", "app")
        self.run_program("cuobjdump", "-xelf", "all", "app")
        self.assert_same(["inlined", "caller"], max(self.dir.glob("*.cubin"), key=lambda p: p.stat().st_size), "app")


class Stacks(Compiled):
    def remarks(self, path):
        return dict(re.findall(r"note: '(\w+)' needs \d+ bytes of stack; (.*) \[spills\]",
                               self.launchbounds("check", "-Wspills", path).err))

    def test_nvidia(self):
        printer = 'extern "C" __global__ void printer(int n) { printf("%d", n); }\n'
        source = self.write("k.cu", "#include <stdio.h>\n" + SOURCE.read_text() + printer)
        self.nvcc("sm_90", "-cubin", source)
        # In a whole program, the callee's array lies in the kernel's own frame.
        self.assertEqual(self.remarks("k.cubin"), {"array": LOCALS, "framed": LOCALS, "printer": EITHER})
        self.nvcc("sm_90", "-cubin", "-rdc=true", source)
        self.run_program("nvlink", "-arch=sm_90", "k.cubin", "-o", "linked.cubin")
        self.assertEqual(self.remarks("linked.cubin"), {"array": LOCALS, "framed": CALLS, "printer": EITHER})

    def test_amd(self):
        for mode in "-c", "-S":
            self.run_program("clang-22", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-O2", mode,
                             self.write("k.cl", AMD), "-o", "k.out")
            self.assertEqual(self.remarks("k.out"), {"array": LOCALS, "framed": EITHER})


main()
