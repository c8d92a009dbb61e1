"""The resources of compiled kernels, against ptxas, cuobjdump, llvm-readobj, cuda_occupancy.h and llc.

ALL_LIBRARIES=1 adds rocSPARSE and cuSPARSE, which take minutes. PTXAS names a ptxas other than nvcc's.
"""
import collections
import csv
import json
import os
import re
import struct
import unittest

from support import cubin
from support.harness import CASES, HEADER, ROOT, Case, cuda_file, in_parallel, main, ptx, system_library

FIGURES = CASES / "figures"
RESERVED_SHARED = 1024
REGCOUNT, ANNOTATIONS = b"\x04\x2f\x08\x00", b"\x04\x55"
slow = unittest.skipUnless(os.environ.get("ALL_LIBRARIES"), "set ALL_LIBRARIES=1")


def pick(resources, *names):
    return tuple(resources[name] for name in names)


def section_of(image, name):
    """Its offset in the file, and its bytes."""
    index, body = next((i, s[3]) for i, s in enumerate(cubin.read_sections(image)) if s[0] == name)
    table, = struct.unpack_from("<Q", image, 40)
    return struct.unpack_from("<Q", image, table + 64 * index + 24)[0], body


def patched(image, offset, new):
    return image[:offset] + new + image[offset + len(new):]


class Figures(Case):
    def compiled(self, program, path):
        return [k for k in self.kernels(program, "--resources", path, status=None) if k["resources"]]

    def resources(self, program, path):
        return {k["symbol"]: k["resources"] for k in self.compiled(program, path)}

    def assert_same_kernels(self, name, ours, theirs):
        self.assertTrue(ours == theirs and ours, (list(ours - theirs)[:3], list(theirs - ours)[:3]))
        print(f"kernels in {name}: {sum(ours.values())}")


class StoredCubins(Figures):
    def figure(self, file, name):
        return {kernel: found[name] for kernel, found in self.resources("ptx-fix", FIGURES / file).items()}

    def test_a_stack_that_grows_has_no_size(self):
        for file in "whole-12.4.cubin", "whole.cubin", "linked.cubin":
            unknown = {kernel for kernel, size in self.figure(file, "stack_bytes").items() if size is None}
            self.assertEqual(unknown, {"recursive", "allocates"}, file)

    def test_the_spills_of_a_callee_count_for_its_caller(self):
        for file in "whole.cubin", "linked.cubin":
            listed = self.run_program("cuobjdump", "-elf", FIGURES / file).out.count("SpillRefill")
            self.assertGreater(listed, 0)
            spills = self.figure(file, "spills")
            # ptxas -v gives fib 20 bytes of spill stores, which are saved registers and in no list.
            self.assertEqual(spills, {**dict.fromkeys(spills, 0), "caller": listed, "recursive": None}, file)

    def test_a_count_that_an_earlier_release_saved_still_holds(self):
        records = self.kernels("ptx-fix", "--resources", FIGURES / "whole.cubin")
        for record in records:
            record["resources"]["spills"] = record["resources"]["spills"] or 0
            del record["resources"]["scalar_spills"], record["basis"]
        self.write("old.json", "".join(json.dumps(record) + "\n" for record in records))
        self.fix("--check", "--baseline=old.json", FIGURES / "whole.cubin", ids=[])

    def test_recursion_shows_before_sm_70(self):
        sizes = self.figure("recursion-sm_60.cubin", "stack_bytes")
        self.assertIsNone(sizes["recurses"])
        self.assertGreaterEqual(sizes["calls"], 800 + 32)

    def test_an_old_ptxas_records_no_spills(self):
        self.assertEqual(set(self.figure("whole-12.4.cubin", "spills").values()), {None})

    def test_shared_memory_is_what_the_source_declares(self):
        declared = {"caller": 0, "recursive": 0, "allocates": 0, "own_shared": 100, "writes_common": 120, "reads_common": 120}
        for file in "whole-12.4.cubin", "whole.cubin", "linked.cubin":
            self.assertEqual(self.figure(file, "shared_bytes"), declared, file)

    def test_unlinked_code_shows_only_what_linking_keeps(self):
        unlinked, linked = (self.resources("ptx-fix", FIGURES / file) for file in ("unlinked.cubin", "linked.cubin"))
        for kernel in "caller", "recursive":
            self.assertEqual(set(unlinked[kernel].values()), {None})
        for kernel in "own_shared", "allocates":
            self.assertEqual(unlinked[kernel], linked[kernel])
        self.assertEqual(unlinked["reads_common"], {**linked["reads_common"], "shared_bytes": None})

    def assert_damaged(self, image, offset, cause):
        result = self.fix("--list", "-", input=image, status=None, ids=["malformed"])
        self.assertNotEqual(result.status, 0)
        self.assertRegex(result.err, rf"\b(0x0*{offset:x}|{offset})\b.*{cause}")

    def test_damaged_records(self):
        image = (FIGURES / "whole.cubin").read_bytes()
        start, body = section_of(image, ".nv.info")
        registers = start + body.index(REGCOUNT)
        self.assert_damaged(patched(image, registers + 4, b"\xff\xff"), registers, "symbol that does not exist")
        self.assert_damaged(patched(image, registers + 2, b"\x04"), registers, "too short")
        self.assert_damaged(patched(image, registers + 2, b"\xff\xff"), registers, "past its section")
        self.assert_damaged(patched(image, registers, b"\x09"), registers, "unknown format")
        start, body = section_of(image, ".nv.info.caller")
        spills = start + body.index(ANNOTATIONS)
        self.assert_damaged(patched(image, spills + 2, b"\x0c\x00"), spills, "middle of a spill")

    def test_a_damaged_call_graph(self):
        image = (FIGURES / "linked.cubin").read_bytes()
        first_call = section_of(image, ".nv.callgraph")[0] + 8
        self.assert_damaged(patched(image, first_call + 4, b"\xff\xff"), first_call, "call graph")

    def test_a_list_of_spills_that_may_be_cut_short_is_no_count(self):
        """ptxas takes seconds to make 8,192 spills, so the code is grown here: by copies of a spill."""
        image = (FIGURES / "whole.cubin").read_bytes()
        info = section_of(image, ".nv.info.caller")[1]
        listed = next(payload for attribute, _, payload in cubin.records(info) if attribute == ANNOTATIONS[1])
        start, code = section_of(image, ".text.caller")
        first, = struct.unpack_from("<I", listed, 4)
        header = image.rindex(struct.pack("<QQ", start, len(code)), 0, struct.unpack_from("<Q", image, 32)[0])
        for instruction, spills in (code[first:first + 16], None), (code[:16], len(listed) // 8):
            grown = code + instruction * 8192
            path = self.write("grown", patched(image, header, struct.pack("<QQ", len(image), len(grown))) + grown)
            self.assertEqual(self.resources("ptx-fix", path)["caller"]["spills"], spills)


class Ptxas(Figures):
    def ptx_of(self, source):
        """With a .version that every ptxas from 12.0 on takes."""
        text = self.run_program("nvcc", "-arch=compute_80", "-ptx", source, "-o", "/dev/stdout").out
        return self.write("k.ptx", re.sub(r"\.version \S+", ".version 8.0", text))

    def compare_with_log(self, source, *options):
        log = self.run_program(os.environ.get("PTXAS", "ptxas"), "-v", *options, source, "-o", "k.cubin").err
        ours = self.resources("ptx-fix", "k.cubin")
        entries = dict(re.findall(r"Compiling entry function '(\w+)'.*?(Used [^\n]*)", log, re.S))
        self.assertEqual(set(ours), set(entries))
        for kernel, used in entries.items():
            def number(unit):
                found = re.search(rf"(\d+) {unit}", used)
                return int(found[1]) if found else 0
            stack = None if kernel == "recursive" else number("bytes cumulative stack")
            self.assertEqual(pick(ours[kernel], "registers", "shared_bytes", "stack_bytes"),
                             (number("registers"), number("bytes smem"), stack), (kernel, options))
        return ours, log

    def test_spills_are_told_from_a_local_array(self):
        source = self.ptx_of(CASES / "tuning/resources.cu")
        for arch in "sm_80", "sm_90", "sm_100":
            ours, log = self.compare_with_log(source, "-arch", arch)
            stored, loaded = re.search(r"for spilly\n.* (\d+) bytes spill stores, (\d+) bytes spill loads", log).groups()
            # An instruction moves from 4 to 16 bytes.
            self.assertTrue(0 < 4 * ours["spilly"]["spills"] <= int(stored) + int(loaded) <= 16 * ours["spilly"]["spills"])
            self.assertEqual(pick(ours["arrayed"], "stack_bytes", "spills"), (256, 0))

    def test_a_callee_that_spills(self):
        source = self.ptx_of(FIGURES / "callee.cu")
        source.write_text(source.read_text().replace(".maxntid 256, 1, 1", ""))
        for options in [], ["-g"]:
            ours, _ = self.compare_with_log(source, "-arch=sm_90", "-maxrregcount=32", *options)
            self.assertGreater(ours["caller"]["spills"], 0)
            self.assertEqual(ours["other"]["spills"], 0)

    def test_barriers_limit_occupancy(self):
        _, log = self.compare_with_log(FIGURES / "barriers.ptx", "-arch=sm_90")
        self.assertIn("used 16 barriers", log)
        kernel, = self.compiled("ptx-fix", "k.cubin")
        self.assertEqual(pick(kernel["occupancy"], "threads", "blocks", "limit"), (64, 4, "barriers"))


class Libraries(Figures):
    def compare_cuda(self, name):
        library = cuda_file(name)
        theirs = collections.Counter()
        for member in self.run_program("cuobjdump", "-res-usage", library).out.split("Fatbin elf code:")[1:]:
            sm = int(re.search(r"arch = sm_(\d+)", member)[1])
            # Only a kernel has constant bank 0, which holds its parameters.
            for kernel, registers, stack, shared in re.findall(
                    r"Function (\S+):\n +REG:(\d+) STACK:(\w+) SHARED:(\d+) .*CONSTANT\[0\]", member):
                own_shared = max(int(shared) - RESERVED_SHARED, 0) if sm >= 90 else int(shared)
                theirs[f"sm_{sm}", kernel, int(registers), None if stack == "UNKNOWN" else int(stack), own_shared] += 1
        ours = collections.Counter(
            (k["arch"].rstrip("af"), k["symbol"], *pick(k["resources"], "registers", "stack_bytes", "shared_bytes"))
            for k in self.compiled("ptx-fix", library))
        self.assert_same_kernels(name, ours, theirs)

    def test_curand(self):
        self.compare_cuda("libcurand.so.10")

    @slow
    def test_cusparse(self):
        self.compare_cuda("libcusparse.so.12")

    def notes_of(self, path):
        notes = self.run_program("llvm-readobj-22", "--notes", path).out
        rows = []
        for kernel in re.split(r"^  - (?=\.)", notes, flags=re.M)[1:]:
            keys = dict(re.findall(r"^    \.(\w+): +(\S+)$", "    " + kernel, re.M))
            stack = None if keys.get("uses_dynamic_stack") == "true" else int(keys["private_segment_fixed_size"])
            counts = map(int, pick(keys, "vgpr_count", "sgpr_count", "group_segment_fixed_size", "vgpr_spill_count"))
            rows.append((re.search(r"gfx[^.]*", path.name)[0], keys["name"], *counts, stack))
        return rows

    def compare_rocm(self, name):
        (self.dir / "lib.so").symlink_to(system_library(name))
        self.run_program("llvm-objdump-22", "--offloading", "lib.so")
        theirs = collections.Counter(row for rows in in_parallel(self.notes_of, self.dir.glob("lib.so.*gfx*")) for row in rows)
        names = "registers", "scalar_registers", "shared_bytes", "spills", "stack_bytes"
        ours = collections.Counter((k["arch"], k["symbol"], *pick(k["resources"], *names))
                                   for k in self.compiled("amdgpu-note-patch", "lib.so"))
        self.assert_same_kernels(name, ours, theirs)

    def test_rocrand(self):
        self.compare_rocm("librocrand.so.1")

    @slow
    def test_rocsparse(self):
        self.compare_rocm("librocsparse.so.0")


def metadata(*kernels, target="gfx906"):
    """Assembly with a kernel kN for each dict of keys."""
    lines = [f'.amdgcn_target "amdgcn-amd-amdhsa--{target}"', ".amdgpu_metadata", "amdhsa.kernels:"]
    for number, keys in enumerate(kernels):
        lines += [f"  - .name: k{number}", *(f"    .{key}: {value}" for key, value in keys.items())]
    return "\n".join([*lines, ".end_amdgpu_metadata", ""])


class Notes(Figures):
    def test_what_assembly_leaves_open_is_unknown(self):
        known = {"vgpr_count": 8, "vgpr_spill_count": 3, "private_segment_fixed_size": 16}
        path = self.write("k.s", metadata(known, {}, dict.fromkeys(known, r"\count"),
                                          *({**known, "uses_dynamic_stack": flag} for flag in ("false", "true", r"\flag"))))
        found = self.resources("amdgpu-note-patch", path).values()
        self.assertEqual([pick(kernel, "registers", "spills", "stack_bytes") for kernel in found],
                         [(8, 3, 16), (None,) * 3, (None,) * 3, (8, 3, 16), (8, 3, None), (8, 3, None)])

    def test_only_the_descriptor_says_that_the_stack_grows(self):
        ir = """define amdgpu_kernel void @grows() { call void @unknown()\n ret void }
                define amdgpu_kernel void @fixed() { ret void }
                declare void @unknown()
                !llvm.module.flags = !{!0}
                !0 = !{i32 1, !"amdhsa_code_object_version", i32 400}"""
        image = self.run_program("llc-22", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-filetype=obj", input=ir).bytes
        self.assertNotIn(b"uses_dynamic_stack", image)
        text = metadata(*[{"private_segment_fixed_size": 0}] * 2)
        for name, flag in ("k0", 1), ("k1", 0):
            text += f".amdhsa_kernel {name}\n.amdhsa_uses_dynamic_stack {flag}\n.end_amdhsa_kernel\n"
        for content in image, text:
            found = self.resources("amdgpu-note-patch", self.write("k", content)).values()
            self.assertEqual([kernel["stack_bytes"] for kernel in found], [None, 0])

    def test_v2_leaves_zeros_out(self):
        ir = 'define amdgpu_kernel void @k() { call void asm sideeffect "", "~{s7}"()\n ret void }'
        llc = "llc-14", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "--amdhsa-code-object-version=2"
        for kind in "asm", "obj":
            content = self.run_program(*llc, "-filetype=" + kind, input=ir).bytes
            self.assertNotRegex(content, rb"NumSpilledVGPRs|NumVGPRs: ")
            found = self.resources("amdgpu-note-patch", self.write("k", content))["k"]
            self.assertEqual(pick(found, "registers", "spills", "stack_bytes"), (0, 0, 0))
        uncounted = re.sub(r" +NumSGPRs: .*\n", "", self.run_program(*llc, input=ir).out)
        found = self.resources("amdgpu-note-patch", self.write("k", uncounted))["k"]
        self.assertEqual(pick(found, "registers", "spills", "stack_bytes"), (None, None, 0))


class Descriptors(Figures):
    def both_forms(self, ir, gpu, *options):
        clang = "clang-23", "--target=amdgcn-amd-amdhsa", "-nogpulib", "-O1", "-mcpu=" + gpu, *options, "-x", "ir", "-", "-o", "-"
        return [self.write("k" + form, self.run_program(*clang, form, input=ir).bytes) for form in ("-S", "-c")]

    def test_a_descriptor_that_allocates_more_than_the_note_says(self):
        text = (FIGURES / "descriptor.s").read_text()
        for allocated, registers, threads in (384, 384, 256), (129, 136, 768), (128, 128, 1024):
            source = self.write("k.s", text.replace("vgpr 384", f"vgpr {allocated}"))
            self.run_program("llvm-mc-22", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-filetype=obj", source, "-o", "k.o")
            for path in source, "k.o":
                found = self.resources("amdgpu-note-patch", path)["gemm"]
                self.assertEqual(pick(found, "registers", "scalar_registers", "launchable_threads"), (registers, 24, threads))

    def test_a_maximum_of_waves_shows_only_in_the_descriptor(self):
        ir = 'define amdgpu_kernel void @k() "amdgpu-flat-work-group-size"="128,128" "amdgpu-waves-per-eu"="1,5" { ret void }'
        for gpu, *options in ["gfx803"], ["gfx942"], ["gfx1030"], ["gfx1100", "-mwavefrontsize64"], ["gfx1250"], ["gfx1310"]:
            text, image = self.both_forms(ir, gpu, *options)
            waves = int(re.search(r"; Occupancy: (\d+)", text.read_text())[1])
            for path in text, image:
                self.assertEqual(self.compiled("amdgpu-note-patch", path)[0]["occupancy"]["waves"], waves, (gpu, path))

    def test_spills_are_unknown_where_a_callee_may_have_some(self):
        frame = "%frame = alloca [8 x i32], addrspace(5)\n store volatile i32 0, ptr addrspace(5) %frame\n"
        ir = f"""define internal void @leaf() noinline norecurse {{ call void asm sideeffect "", ""()\n ret void }}
                 define internal void @framed() noinline norecurse {{ {frame} ret void }}
                 declare void @elsewhere()
                 define amdgpu_kernel void @exact_before() {{ {frame} ret void }}
                 define amdgpu_kernel void @unknown_direct() {{ call void @framed()\n ret void }}
                 define amdgpu_kernel void @unknown_external() {{ call void @elsewhere()\n ret void }}
                 define amdgpu_kernel void @unknown_indirect(ptr %f) {{ call void %f()\n ret void }}
                 define amdgpu_kernel void @exact_with_no_stack() {{ call void @leaf()\n ret void }}
                 define amdgpu_kernel void @exact_after() {{ {frame} ret void }}"""
        wanted = {name: (0, 0) if name.startswith("exact") else (None, None) for name in re.findall(r"kernel void @(\w+)", ir)}
        for gpu in "gfx700", "gfx803", "gfx90a", "gfx1030", "gfx1100", "gfx1201", "gfx1250", "gfx1310":
            paths = self.both_forms(ir, gpu)
            if gpu == "gfx90a":
                self.run_program("ld.lld-22", "-shared", "--strip-all", paths[1], "-o", "stripped")
                paths.append("stripped")
            for path in paths:
                found = self.resources("amdgpu-note-patch", path)
                self.assertEqual({name: pick(k, "spills", "scalar_spills") for name, k in found.items()}, wanted, (gpu, path))

    def test_a_baseline_of_0_2_0_fails_only_for_a_change_in_the_code(self):
        ir = (CASES / "stored/amdgpu.ll").read_text()
        for old, new, words in [("", "", None), ("v19", "v21", None), ("v69", "v99", None), ("13000", "13100", None),
                                ("~{v9}", "~{v99}", "occupancy fell from 75% to 50%"),
                                ("13000", "17000", "occupancy fell from 50% to 38%"),
                                ("[8 x", "[9 x", "stack_bytes rose")]:
            self.run_program("llc-22", "-mcpu=gfx942", "-filetype=obj", "-o", "k.o", input=ir.replace(old, new))
            result = self.patch("--check", "--baseline", CASES / "stored/amdgpu-baseline.json", "k.o",
                                status=1 if words else 0, ids=["regression"] if words else [])
            self.assertIn(words or "5 kernels (5 compiled) no worse than the baseline" + ("" if old else "\n"), result.err)


class DynamicSharedMemory(Figures):
    """An audit confirms no occupancy for a kernel that is seen to use some, until a launch gives the size."""

    def users(self, program, path):
        rules = self.write("r.yaml", "rules: [{kernel: '*', min_occupancy: 1, launches: [{threads: 64}]}]")
        result = self.run_program(program, "--audit", "--rules", rules, path, status=1)
        return set(re.findall(r"error: cannot check min_occupancy of '(\w+).*dynamic", result.err))

    SOURCE = """extern SHARED float more[];
        KERNEL alone(float *p) { more[ID] = *p; BARRIER; *p = more[3]; }
        KERNEL fixed(float *p) { SHARED float own[25]; own[ID] = *p; BARRIER; *p = own[7]; }
        KERNEL plain(float *p) { *p = 1; }"""

    def test_cubins(self):
        self.write("k.cu", '#define SHARED __shared__\n#define KERNEL extern "C" __global__ void\n'
                   "#define ID threadIdx.x\n#define BARRIER __syncthreads()\n" + self.SOURCE)
        self.run_program("nvcc", "-arch=compute_80", "-ptx", "k.cu")
        for options in "-arch=sm_80", "-arch=sm_120", "-arch=sm_90 -c":
            self.run_program("ptxas", *options.split(), "k.ptx", "-o", "k.cubin")
            self.assertEqual(self.users("ptx-fix", "k.cubin"), {"alone"}, options)
        self.run_program("nvlink", "-arch=sm_90", "k.cubin", "-o", "linked.cubin")
        self.assertEqual(self.users("ptx-fix", "linked.cubin"), {"alone"})

    def test_code_objects(self):
        self.write("k.hip", '#define SHARED __attribute__((shared))\n#define KERNEL extern "C" __attribute__((global)) void\n'
                   "#define ID __builtin_amdgcn_workitem_id_x()\n#define BARRIER __builtin_amdgcn_s_barrier()\n" +
                   self.SOURCE + """
            KERNEL both(float *p) { SHARED float own[25]; own[ID] = more[__builtin_amdgcn_workgroup_size_x()];
                                    BARRIER; *p = own[7]; }""")
        self.write("k.cl", "kernel void argument(local float *more) { *more = 1; } kernel void plain() {}")
        for form in "-S", "-c":
            for gpu in "gfx700", "gfx90a", "gfx1100":
                self.run_program("clang-22", "--offload-arch=" + gpu, "--cuda-device-only", "-nogpuinc", "-nogpulib", "-O3",
                                 form, "k.hip", "-o", "k")
                self.assertEqual(self.users("amdgpu-note-patch", "k"), {"alone", "both"}, (form, gpu))
            self.run_program("clang-22", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", form, "k.cl", "-o", "k")
            self.assertEqual(self.users("amdgpu-note-patch", "k"), {"argument"}, form)


class SeparateCompilation(Figures):
    def cubin(self, name, text, *options, arch="sm_90"):
        self.write(name + ".ptx", HEADER + text)
        self.run_program("ptxas", "-c", "-arch=" + arch, *options, name + ".ptx", "-o", name + ".cubin")
        return name + ".cubin"

    def hungry(self, values, **target):
        moves = [f"{kind}.volatile.global.u32 {operands};"
                 for kind, form in (("ld", "%r{0}, [%p+{1}]"), ("st", "[%p+{1}], %r{0}"))
                 for operands in (form.format(n, 4 * n) for n in range(values))]
        return self.cubin("hungry", f".visible .func hungry() {{ .reg .b32 %r<{values}>; .reg .b64 %p; mov.u64 %p, %clock64;\n" +
                          "\n".join(moves) + "\nret; }\n", **target)

    def test_a_callee_above_the_cap_of_its_kernel_is_found_as_nvlink_finds_it(self):
        middle = self.cubin("middle", ".extern .func hungry();\n.visible .func middle() { call hungry; call middle; ret; }\n")
        verdicts = set()
        for values in 40, 70, 140:
            hungry = self.hungry(values)
            for bound, *options in [".maxntid 1024"], [".maxntid 256\n.minnctapersm 2"], ["", "-maxrregcount=48"], [""]:
                top = self.cubin("top", ".extern .func middle();\n" + ptx(bound, header="", body="call middle; ret;"), *options)
                linked = self.run_program("nvlink", "-arch=sm_90", top, middle, hungry, "-o", "out", status=None)
                theirs = re.findall(r"max regcount of (\d+) .* regcount of (\d+)", linked.err)[:1]
                verdicts.add(linked.status == 0)
                for files in (top, middle, hungry), (hungry, top, middle), (middle, hungry, top):
                    ours = self.fix("--check", "-Wextern-callee", *files).err
                    self.assertEqual(re.findall(r"'k' is capped at (\d+) .* 'hungry', which uses (\d+)", ours), theirs,
                                     (values, bound))
        self.assertEqual(verdicts, {True, False})

    def test_code_for_another_gpu_is_not_its_callee(self):
        top = self.cubin("top", ".extern .func hungry();\n" + ptx(".maxntid 1024", header="", body="call hungry; ret;"))
        self.fix("--check", "-Wall", top, self.hungry(140), ids=["extern-callee"])
        self.fix("--check", "-Wall", top, self.hungry(140, arch="sm_100"), ids=[])


class LaunchableThreads(Figures):
    def test_nvidia(self):
        """One cubin is given every count of registers, and then each architecture in turn."""
        self.run_program("c++", "-O1", "-I", cuda_file("cuda_occupancy.h").parent,
                         ROOT / "tests/tools/cuda-occupancy.cpp", "-o", "grid")
        theirs = collections.defaultdict(dict)
        for line in self.run_program(self.dir / "grid", "largest-blocks").out.splitlines():
            sm, registers, threads = map(int, line.split())
            theirs[sm][registers] = threads
        self.write("k.ptx", HEADER + "".join(ptx(name=f"k{n}", header="") for n in range(255)))
        self.run_program("ptxas", "-arch=sm_90", "k.ptx", "-o", "k.cubin")
        image = bytearray((self.dir / "k.cubin").read_bytes())
        start, body = section_of(bytes(image), ".nv.info")
        for count, record in enumerate(re.finditer(re.escape(REGCOUNT), body), 1):
            struct.pack_into("<I", image, start + record.end() + 4, count)
        for sm, allowed in theirs.items():
            image[49 if image[8] >= 8 else 48] = sm  # in e_flags, by EI_ABIVERSION
            found = self.resources("ptx-fix", self.write("k.cubin", image)).values()
            self.assertEqual({k["registers"]: k["launchable_threads"] for k in found}, allowed, sm)
        print(f"points compared with cuda_occupancy.h: {sum(map(len, theirs.values()))}")

    def caps_of_llc(self, name, wave_size, cu_mode):
        """{flat size: (VGPRs that llc allows, VGPRs that a clobber can name)}. llc reserves those above
        its cap, and warns of each reserved one that is clobbered. Every cap is a multiple of 4."""
        files = "va" if name in ("gfx90a", "gfx942", "gfx950", "gfx9-4-generic") else "v"
        clobbers = [f"~{{{file}{n}}}" for file in files for n in range(0, 256, 4)]
        sizes = range(wave_size, 1025, wave_size)
        ir = "".join(f'define amdgpu_kernel void @k{size}() "amdgpu-flat-work-group-size"="{size},{size}" {{\n'
                     f'  call void asm sideeffect "s_nop 0", "{",".join(clobbers)}"(), !srcloc !{{i64 {size}}}\n  ret void\n}}\n'
                     for size in sizes)
        log = self.run_program("llc-22", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=" + name,
                               f"-mattr=+wavefrontsize{wave_size}" + (",+cumode" if cu_mode else ""), input=ir).err
        reserved = {int(size): len(names.split(","))
                    for names, size in re.findall(r"contains reserved registers: (.*) at line (\d+)", log)}
        return {size: (4 * (len(clobbers) - reserved.get(size, 0)), 4 * len(clobbers)) for size in sizes}

    def compare_with_llc(self, target):
        name, wave_size, cu_mode = target
        wanted, kernels = [], []
        for size, (cap, most) in self.caps_of_llc(*target).items():
            for count in range(cap, min(cap + 1, most) + 1):
                wanted.append((size, count, count == cap))
                kernels.append({"vgpr_count": count, "wavefront_size": wave_size, "workgroup_processor_mode": int(not cu_mode)})
        path = self.write(f"{name}-{wave_size}-{cu_mode}.s", metadata(*kernels, target=name))
        found = self.resources("amdgpu-note-patch", path).values()
        self.assertEqual([(size, count, kernel["launchable_threads"] >= size) for (size, count, _), kernel in zip(wanted, found)],
                         wanted, target)
        return len(wanted)

    def test_a_bound_that_the_compiler_did_not_keep(self):
        self.run_program("clang-22", "--offload-arch=gfx942", "--cuda-device-only", "-nogpuinc", "-nogpulib", "-O3", "-c",
                         FIGURES / "over.hip", "-o", "k.o")
        self.assertIn("1 unable to launch", self.patch("--list", "--resources", "k.o").out)
        self.patch("--check", "-Werror", "k.o", status=1, ids=["register-limit"])

    def test_amdgpu(self):
        known = self.run_program("llc-22", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=help").err
        lines = [line for line in (ROOT / "data/amdgpu-targets.tsv").read_text().splitlines() if line[0] != "#"]
        targets = [(row["name"], int(row["wave_size"]), cu_mode) for row in csv.DictReader(lines, delimiter="\t")
                   if f" {row['name']} " in known
                   for cu_mode in ([False, True] if row["has_wgp"] == "1" else [False])]
        print(f"points compared with llc: {sum(in_parallel(self.compare_with_llc, targets))}")


main()
