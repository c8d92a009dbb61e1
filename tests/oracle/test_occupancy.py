"""Occupancy against cuda_occupancy.h, clang 23, and the way that HIP counts groups."""
import ctypes
import os
import pathlib
import random
import re

from support.harness import BUILD, CASES, ROOT, Case, cuda_file, cuda_root, first_file, in_parallel, main, plain_build_only

DROPPED = "gfx940", "gfx941"
CLANG = "clang-23", "--target=amdgcn-amd-amdhsa", "-nogpulib", "-O1", "-x", "ir", "-", "-o", "-"
# No tool here knows it yet.
UNJUDGED_SM = {107}


class Resources(ctypes.Structure):
    _fields_ = [("size", ctypes.c_size_t)] + [(n, ctypes.c_uint32) for n in "threads registers shared barriers".split()]


class Occupancy(ctypes.Structure):
    _fields_ = [("size", ctypes.c_size_t), ("blocks", ctypes.c_uint32), ("waves", ctypes.c_uint32)]


def table_rows(name):
    columns, *rows = (line.split() for line in (ROOT / "data" / name).read_text().splitlines() if line[0] != "#")
    return [dict(zip(columns, row)) for row in rows]


def amdgpu_kernel(number, size, lds_bytes=0, vgprs=1, sgprs=9):
    lds = f"@lds{number} = addrspace(3) global [{lds_bytes} x i8] poison\n" if lds_bytes else ""
    store = f"store volatile i8 0, ptr addrspace(3) @lds{number}" if lds_bytes else ""
    return (f'{lds}define amdgpu_kernel void @k{number}() "amdgpu-flat-work-group-size"="{size},{size}" {{\n'
            f'  {store}\n  call void asm sideeffect "", "~{{v{vgprs - 1}}},~{{s{sgprs - 1}}}"()\n  ret void\n}}\n')


def module_of(shapes):
    return "".join(amdgpu_kernel(number, **shape) for number, shape in enumerate(shapes))


def random_shapes(seed, count):
    rng = random.Random(seed)
    sizes = rng.choices([1, 32, 64, 65, 128, 192, 256, 320, 512, 768, 1024], k=count)
    return [{"size": size, "lds_bytes": rng.choice([0, 0, 256, 4000, 13000, 32000]), "sgprs": rng.choice([9, 48, 71, 80, 86]),
             "vgprs": rng.choice([1, 24, 25, 41, 64] + [85, 128, 129, 201] * (size <= 256))} for size in sizes]


def limit_shapes(row, simds):
    """Each has one resource near a limit. A group has a wave for each SIMD, so no slot is lost to whole groups."""
    size = simds * int(row["wave_size"])
    lds = int(row["lds"]) * simds // int(row["simds"])
    # For each count of groups: the most LDS that would fit with no granule, and the granule's edge below it.
    edges = {edge for groups in (5, 6, 7, 9, 11, 13) for step in (256, 512, 1024, 1280, 2048)
             for edge in (lds // groups, lds // groups // step * step + 1)}
    sgprs = [98] if row["sgprs"] == "0" else range(34, 90 if row["name"] in ("gfx802", "gfx805") else 100, 4)
    return ([{"size": size, "lds_bytes": edge} for edge in sorted(edges)] +
            [{"size": size, "sgprs": count} for count in sgprs] +
            [{"size": size, "vgprs": count} for count in (24, 25, 48, 49, 65, 73, 85, 97, 121, 129, 169, 256)])


class Models(Case):
    @plain_build_only
    def test_nvidia(self):
        self.run_program("c++", "-O1", "-I", cuda_file("cuda_occupancy.h").parent,
                         ROOT / "tests/tools/cuda-occupancy.cpp", "-o", "grid")
        library = ctypes.CDLL(BUILD / ".libs/liblaunchbounds.so")
        rows = [list(map(int, line.split())) for line in self.run_program(self.dir / "grid").out.splitlines()]
        self.assertEqual({row[0] for row in rows}, {int(row["sm"]) for row in table_rows("nvidia-targets.tsv")} - UNJUDGED_SM)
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

    def processors_of(self, compiler):
        listing = self.run_program(*compiler, "-mcpu=help", status=None).err
        return set(re.findall(r"^\s+(gfx\S+)(?: +- Select the|$)", listing, re.M))

    def test_the_table_names_every_target_of_llvm(self):
        """The name in the note is spoiled, so that only the ELF header can give it."""
        older = [(f"llc-{version}", "-mtriple=amdgcn-amd-amdhsa", "-filetype=obj") for version in (14, 19, 22)]
        compilers = {name: compiler for compiler in (*older, (*CLANG, "-c")) for name in self.processors_of(compiler)}
        self.assertEqual(set(compilers), {row["name"] for row in table_rows("amdgpu-targets.tsv")})

        def name_of(name):
            image = self.run_program(*compilers[name], "-mcpu=" + name, input="define amdgpu_kernel void @k() { ret void }").bytes
            return self.kernels("amdgpu-note-patch", "-", input=image.replace(b"-gfx", b"-xxx"))[0]["arch"]

        self.assertEqual(in_parallel(name_of, compilers), list(compilers))

    def test_targets_that_llvm_has_dropped(self):
        """llc 19 rounds occupancy otherwise than 22, but shows that these have the limits of gfx942."""
        ir = module_of(random_shapes(940, 30))

        def figures(name):
            text = self.run_program("llc-19", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=" + name, input=ir).out
            ours = [k["occupancy"]["waves"] for k in self.kernels("amdgpu-note-patch", "--resources", "-", input=text)]
            return re.findall(r"; Occupancy: (\d+)", text), ours

        self.assertEqual([figures(name) for name in DROPPED], [figures("gfx942")] * len(DROPPED))

    def test_cu_mode_in_v4_assembly(self):
        for features, waves in ("+cumode", 4), ("-cumode", 5):
            text = self.run_program("llc-22", "-mcpu=gfx1100", "-mattr=" + features, CASES / "faults/cumode-v4.ll", "-o", "-").out
            self.assertIn(f"; Occupancy: {waves}\n", text)
            code, directive, metadata = text.partition("\t.amdgpu_metadata")
            for content in text, directive + metadata + code:
                kernel, = self.kernels("amdgpu-note-patch", "--resources", "-", input=content)
                self.assertEqual(kernel["occupancy"]["waves"], waves)

    def compare_with_clang(self, target):
        row, cu_mode = target
        simds, wave_size = int(row["simds"]) // (1 + cu_mode), int(row["wave_size"])
        limits, mixed = limit_shapes(row, simds), random_shapes(str(target), 12)
        ir = module_of(limits + mixed)
        clang = [*CLANG, "-mcpu=" + row["name"], *["-mcumode"] * cu_mode, *["-mwavefrontsize64"] * (wave_size == 64)]
        text = self.run_program(*clang, "-S", input=ir).out
        theirs = [int(n) for n in re.findall(r"; Occupancy: (\d+)", text)]
        ours = [k["occupancy"] for k in self.kernels("amdgpu-note-patch", "--resources", "-", input=text)]
        self.assertEqual([found["waves"] for found in ours[:len(limits)]], theirs[:len(limits)], target)

        for shape, found, waves in zip(mixed, ours[len(limits):], theirs[len(limits):]):
            # As HIP has it: the threads that those waves hold, in whole groups, unless LDS allows fewer.
            group_waves = -(-shape["size"] // wave_size)
            groups = simds * waves // group_waves
            if found["limit"] in ("LDS", "barriers"):
                self.assertLessEqual(found["blocks"], groups, (target, shape))
                self.assertEqual(found["waves"], waves, (target, shape))
            else:
                self.assertEqual(found["blocks"], groups, (target, shape))
            share = 100 * found["blocks"] * group_waves / (simds * found["max_waves"])
            self.assertAlmostEqual(found["percent"], share, delta=0.5)

        image = self.run_program(*clang, "-c", input=module_of(mixed)).bytes
        self.assertEqual([k["occupancy"] for k in self.kernels("amdgpu-note-patch", "--resources", "-", input=image)],
                         ours[len(limits):], target)
        return len(theirs)

    def test_amdgpu(self):
        self.run_program("clang-23", "--version")
        # Nothing in a file for gfx13 shows CU mode.
        targets = [(row, cu_mode) for row in table_rows("amdgpu-targets.tsv") if row["name"] not in DROPPED
                   for cu_mode in range(1 + (row["has_wgp"] == "1" and not row["name"].startswith("gfx13")))]
        print(f"kernels compared with clang: {sum(in_parallel(self.compare_with_clang, targets))}")

    def test_slots_that_no_whole_group_can_fill_are_empty(self):
        shapes = [({"size": 1024, "vgprs": 72}, 1, 50, "VGPRs"), ({"size": 320, "vgprs": 256}, 1, 16, "VGPRs"),
                  ({"size": 768}, 2, 75, "group size"), ({"size": 64, "lds_bytes": 65536}, 1, 3, "LDS"),
                  ({"size": 256, "sgprs": 93}, 6, 75, "SGPRs"), ({"size": 256, "lds_bytes": 13000}, 4, 50, "LDS")]
        image = self.run_program(*CLANG, "-mcpu=gfx942", "-c", input=module_of(shape for shape, *_ in shapes)).bytes
        ours = [k["occupancy"] for k in self.kernels("amdgpu-note-patch", "--resources", "-", input=image)]
        self.assertEqual([(k["blocks"], k["percent"], k["limit"]) for k in ours], [shape[1:] for shape in shapes])


main()
