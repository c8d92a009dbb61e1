"""Occupancy against cuda_occupancy.h and llc."""
import ctypes
import os
import pathlib
import random
import re

from support.harness import BUILD, CASES, ROOT, Case, cuda_file, cuda_root, first_file, in_parallel, main, plain_build_only

DROPPED = "gfx940", "gfx941"


class Resources(ctypes.Structure):
    _fields_ = [("size", ctypes.c_size_t)] + [(n, ctypes.c_uint32) for n in "threads registers shared barriers".split()]


class Occupancy(ctypes.Structure):
    _fields_ = [("size", ctypes.c_size_t), ("blocks", ctypes.c_uint32), ("waves", ctypes.c_uint32)]


def table_rows(name):
    columns, *rows = (line.split() for line in (ROOT / "data" / name).read_text().splitlines() if line[0] != "#")
    return [dict(zip(columns, row)) for row in rows]


def amdgpu_kernel(number, rng):
    size = rng.choice([1, 32, 64, 65, 128, 192, 256, 320, 512, 768, 1024])
    words = rng.choice([0, 0, 64, 1000, 3000, 8000])
    vgpr = rng.choice([0, 23, 24, 40, 63] + [84, 127, 128, 200] * (size <= 256))
    clobbers = f"~{{v{vgpr}}},~{{s{rng.choice([8, 47, 70, 79, 85])}}}"
    lds = f"@lds{number} = internal addrspace(3) global [{words} x i32] poison\n" if words else ""
    store = f"store volatile i32 0, ptr addrspace(3) @lds{number}" if words else ""
    return (f'{lds}define amdgpu_kernel void @k{number}() "amdgpu-flat-work-group-size"="{size},{size}" {{\n'
            f'  {store}\n  call void asm sideeffect "", "{clobbers}"()\n  ret void\n}}\n')


class Models(Case):
    @plain_build_only
    def test_nvidia(self):
        self.run_program("c++", "-O1", "-I", cuda_file("cuda_occupancy.h").parent,
                         ROOT / "tests/tools/cuda-occupancy.cpp", "-o", "grid")
        library = ctypes.CDLL(BUILD / ".libs/liblaunchbounds.so")
        rows = [list(map(int, line.split())) for line in self.run_program(self.dir / "grid").out.splitlines()]
        self.assertEqual({row[0] for row in rows}, {int(row["sm"]) for row in table_rows("nvidia-targets.tsv")})
        for sm, *use, blocks in rows:
            ours = Occupancy(ctypes.sizeof(Occupancy))
            status = library.lb_occupancy_compute(b"sm_%d" % sm, ctypes.byref(Resources(ctypes.sizeof(Resources), *use)),
                                                  ctypes.byref(ours))
            self.assertEqual((status, ours.blocks), (0, blocks), (sm, use))
        print(f"points compared with cuda_occupancy.h: {len(rows)}")

    def test_the_nvidia_table(self):
        """cuda_occupancy.h takes a GPU's sizes as input; CCCL states them."""
        include = pathlib.Path(os.environ.get("CCCL_INCLUDE") or cuda_root() / "include/cccl")
        first_file("CCCL 3.2", include / "cuda/__device/arch_traits.h")
        self.run_program("nvcc", "-std=c++17", "-I", include, ROOT / "tests/tools/cccl-limits.cpp", "-o", "limits")
        columns, *theirs = map(str.split, self.run_program(self.dir / "limits").out.splitlines())
        ours = {row["sm"]: [row[column] for column in columns] for row in table_rows("nvidia-targets.tsv")}
        self.assertEqual(len(theirs), 16)
        self.assertEqual([ours[row[0]] for row in theirs], theirs)

    def compare_with_llc(self, target):
        name, features = target
        rng = random.Random(str(target))
        ir = "".join(amdgpu_kernel(number, rng) for number in range(30))
        llc = "llc-22", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=" + name, "-mattr=" + features
        text = self.run_program(*llc, input=ir).out
        theirs = [int(n) for n in re.findall(r"; Occupancy: (\d+)", text)]
        for content in text, self.run_program(*llc, "-filetype=obj", input=ir).bytes:
            kernels = self.kernels("amdgpu-note-patch", "--occupancy", "-", input=content)
            self.assertEqual([k["occupancy"]["waves"] for k in kernels], theirs, target)
        return len(theirs)

    def processors_of(self, llc):
        listing = self.run_program(llc, "-mtriple=amdgcn-amd-amdhsa", "-mcpu=help").err
        return set(re.findall(r"^  (gfx\S+) +- Select the", listing, re.M))

    def test_the_table_names_every_target_of_llc(self):
        """The name in the note is spoiled, so that only the ELF header can give it."""
        compilers = {name: llc for llc in ("llc-14", "llc-19", "llc-22") for name in self.processors_of(llc)}
        self.assertEqual(set(compilers), {row["name"] for row in table_rows("amdgpu-targets.tsv")})

        def name_of(name):
            image = self.run_program(compilers[name], "-mtriple=amdgcn-amd-amdhsa", "-mcpu=" + name, "-filetype=obj",
                                     input="define amdgpu_kernel void @k() { ret void }").bytes
            return self.kernels("amdgpu-note-patch", "-", input=image.replace(b"--gfx", b"--xxx"))[0]["arch"]

        self.assertEqual(in_parallel(name_of, compilers), list(compilers))

    def test_targets_that_llvm_has_dropped(self):
        """llc 19 rounds occupancy otherwise than 22, but shows that these have the limits of gfx942."""
        rng = random.Random(940)
        ir = "".join(amdgpu_kernel(number, rng) for number in range(30))

        def figures(name):
            text = self.run_program("llc-19", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=" + name, input=ir).out
            ours = [k["occupancy"]["waves"] for k in self.kernels("amdgpu-note-patch", "--occupancy", "-", input=text)]
            return re.findall(r"; Occupancy: (\d+)", text), ours

        self.assertEqual([figures(name) for name in DROPPED], [figures("gfx942")] * len(DROPPED))

    def test_cu_mode_in_v4_assembly(self):
        for features, waves in ("+cumode", 4), ("-cumode", 5):
            text = self.run_program("llc-22", "-mcpu=gfx1100", "-mattr=" + features, CASES / "faults/cumode-v4.ll", "-o", "-").out
            self.assertIn(f"; Occupancy: {waves}\n", text)
            code, directive, metadata = text.partition("\t.amdgpu_metadata")
            for content in text, directive + metadata + code:
                kernel, = self.kernels("amdgpu-note-patch", "--occupancy", "-", input=content)
                self.assertEqual(kernel["occupancy"]["waves"], waves)

    def test_amdgpu(self):
        self.run_program("llc-22", "--version")
        targets = [(row["name"], f"+wavefrontsize{row['wave_size']}{mode}") for row in table_rows("amdgpu-targets.tsv")
                   if row["name"] not in DROPPED for mode in ["", ",+cumode"][:1 + int(row["has_wgp"])]]
        compared = sum(in_parallel(self.compare_with_llc, targets))
        self.assertEqual(compared, 30 * len(targets))
        print(f"kernels compared with llc: {compared}")

    def test_the_table_says_when_it_uses_the_flat_limit(self):
        table = self.patch("--list", "--occupancy", CASES / "amdgpu/v5.hsaco").out
        self.assertRegex(table, r"plain +256\* .*\n.*fixed +128 (.*\n)+\* .*flat limit")


main()
