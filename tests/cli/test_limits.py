"""Each limit, and ten times the largest real sizes, under a cap on memory and on processor time.

The time cap is no measure of speed. It is some hundred times what a run needs, and stops quadratic work.
"""
import resource
import struct
import subprocess
import zlib

from support import layouts
from support.harness import HEADER, SAMPLES, Case, command, main, module, plain_build_only, ptx

MIB = 1 << 20


def capped(mebibytes):
    def apply():
        resource.setrlimit(resource.RLIMIT_DATA, (mebibytes * MIB,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
    return apply


@plain_build_only
class Limits(Case):
    def refused(self, program, words, *arguments, input=b"", memory=16):
        result = self.run_program(program, "--check", *arguments, input=input, status=2, ids=["limit"],
                                  preexec_fn=capped(memory))
        self.assertIn(words, result.err)

    def sparse(self, start, size):
        with open(self.write("large", start), "ab") as file:
            file.truncate(size)
        return "large"

    def test_header(self):
        self.fix("-", input=ptx(" " * (4 * MIB - 100)), preexec_fn=capped(16))
        self.refused("ptx-fix", "4 MiB", "-", input=ptx(" " * 40 * MIB))

    def test_name(self):
        self.fix("--list", "-", input=ptx(name="k" * 65536), preexec_fn=capped(16))
        self.refused("ptx-fix", "64 KiB", "-", input=ptx(name="k" * 65537))
        self.refused("amdgpu-note-patch", "64 KiB", "-",
                     input=layouts.relocatable(layouts.pack({"amdhsa.kernels": [{".name": "k" * 65537}]})))

    def test_rules_file_and_note(self):
        self.refused("ptx-fix", "256 MiB", "--rules", self.sparse(b"", 256 * MIB + 1), "-")
        size = 256 * MIB + 4
        image = bytearray(layouts.relocatable(b""))
        struct.pack_into("<QQ", image, len(image) - 40, len(image), 20 + size)
        image += struct.pack("<III8s", 7, size, 32, b"AMDGPU")
        self.refused("amdgpu-note-patch", "256 MiB", self.sparse(bytes(image), len(image) + size))

    def test_decompressed_member(self):
        def compressed(size):
            stream = zlib.compress(bytes(1000))
            return struct.pack("<4sHHQQ8x", b"CCOB", 3, 0, 32 + len(stream), size) + stream

        self.refused("amdgpu-note-patch", "4 GiB", "-", input=compressed((4 << 30) + 1))
        self.patch("-", input=compressed(4 << 30), status=2, ids=["malformed"], preexec_fn=capped(32))

    def test_nesting(self):
        self.refused("ptx-fix", "32", "--rules", self.write("r.yaml", "[" * 400000), "-")
        self.refused("amdgpu-note-patch", "32", "-", input=layouts.relocatable(b"\x81\xa1x" + b"\x91" * MIB + b"\0"))
        image = (SAMPLES / "gfx906.hsaco").read_bytes()
        for _ in range(32):
            image = layouts.bundle({"a": image})
        self.patch("--check", "-", input=image)
        self.refused("amdgpu-note-patch", "32", "-", input=layouts.bundle({"a": image}))

    def stream(self, pieces):
        run = subprocess.Popen(command("ptx-fix", "--maxnreg", "32", "-"), stdin=subprocess.PIPE,
                               stdout=subprocess.DEVNULL, preexec_fn=capped(8))
        with run.stdin:
            for piece in pieces:
                run.stdin.write(piece)
        self.assertEqual(run.wait(), 0)

    def test_400_megabytes_stream_in_8(self):
        kernel = ptx(header="", body="add.s32 %r1, %r2, %r3;\n" * 1300).encode()
        self.stream([HEADER.encode(), *[kernel * 34] * 400])
        self.stream([*[b"// comment {\n" * 80000] * 200, ptx().encode(), b"/*", *[b"** /" * 250000] * 200, b"*/"])
        self.stream([HEADER.encode(), *[b".entry k(){}" * 80000] * 10])
        self.stream([ptx(body="{" * (10 * MIB) + "}" * (10 * MIB)).encode()])

    def test_ten_times_the_largest_note(self):
        kernels = [layouts.pack({".args": [{".size": 8}] * 140, ".max_flat_workgroup_size": 256, ".name": "k"})] * 10000
        image = layouts.relocatable(layouts.pack({"amdhsa.kernels": kernels}))
        self.assertGreater(len(image), 11 * MIB)
        self.patch("--reqd", "8", self.write("k.o", image), preexec_fn=capped(64))
        self.assertEqual((self.dir / "k.o").read_bytes().count(b".reqd_"), 10000)

    def test_assembly_that_is_one_line_of_comments(self):
        self.patch("--check", "-", input=".amdgcn_target " + "/**/" * 2000000 + " " * MIB, preexec_fn=capped(32))
        self.patch("--check", "-", input=".amdgcn_target\n" + "a:" * MIB + " b:" * MIB, preexec_fn=capped(32))

    def test_metadata_on_one_line(self):
        def block(text):
            return f".amdgpu_metadata\n{text}\n.end_amdgpu_metadata\n"

        kernels = "{.name: k, .max_flat_workgroup_size: 64, .workgroup_size_hint: [8, 1, 1]}, " * 60000
        result = self.patch("--workgroup-size-hint", "4", "-", input=block(f"amdhsa.kernels: [{kernels}]"),
                            preexec_fn=capped(256))
        self.assertEqual(result.out.count("[4, 1, 1]"), 60000)
        self.patch("-", input=block('a: "' + '\\"' * MIB), status=2, ids=["syntax"], preexec_fn=capped(32))

    def test_many_stars(self):
        self.fix("-k", "*a" * 5000 + "b", "-", input=module(*["a" * 25000] * 10), status=1, ids=["no-match"],
                 preexec_fn=capped(16))

    def test_a_long_glob_on_long_names(self):
        names = [f"{'a' * 65530}b{n:02}" for n in range(10)]
        for glob in "*" + "a" * 32000 + "b07", "*" + "a?" * 16000 + "b07*":
            self.assertEqual(list(self.bounds("ptx-fix", "-k", glob, "-", input=module(*names), preexec_fn=capped(32))),
                             [names[7]])

    def test_many_patterns_that_match_or_miss(self):
        text = module(*(f"_ZN3app7k{n:06}IiEEvv" for n in range(100000)))
        for form, misses in ("app::k{:06}<*>", 0), ("void app::k{:06}<int>()", 0), ("app::q{:06}", 20000):
            patterns = [form.format(n) for n in range(0, 100000, 5)]
            rules = self.write("r.yaml", "rules:\n" + "".join(f"- {{kernel: '{p}', maxnreg: 32}}\n" for p in patterns))
            result = self.fix("--rules", rules, "-Wunused-rule", "-", input=text, ids=["unused-rule"] * misses,
                              preexec_fn=capped(128))
            self.assertEqual(result.out.count(".maxnreg"), len(patterns) - misses)
            self.fix(*(f"-k{pattern}" for pattern in patterns), "-", input=text, status=1 if misses else 0,
                     ids=["no-match"] * misses, preexec_fn=capped(128))

    def test_deeply_nested_patterns(self):
        for opening in "<", "(", "&(", "[lambda(", " ", "(T1":
            self.fix("-k", "void k" + opening * (60000 // len(opening)) + "x(int)", "-", input=module("_Z1ki"), status=1,
                     preexec_fn=capped(16))

    def test_nested_and_exploding_names(self):
        def reference(number):
            digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
            return f"S{digits[number // 36] if number >= 36 else ''}{digits[number % 36]}_"

        doubling = "1pIiiE" + "".join(f"S0_I{reference(n)}{reference(n)}E" for n in range(1, 60))
        names = ["_Z1kI" + "P" * 4000 + "iEvv", "_Z1kI" + "1aI" * 1000 + "i" + "E" * 1001 + "vv",
                 "_Z1kI" + "1aI" * 16000 + "i" + "E" * 16001 + "vv", f"_Z1kI{doubling}Evv",
                 f"_Z1kIDp1qI{doubling.replace('S0_I', 'S1_I')}EEvv"]
        self.assertEqual(list(self.bounds("ptx-fix", "-k", "k", "-", input=module(*names), preexec_fn=capped(16))), names)

    def test_a_long_chain_of_calls(self):
        count = 200000
        ir = "".join(f"define {'ptx_kernel ' * (n % 2 == 0)}void @f{n}() {{ call void @f{n + 1}() }}\n" for n in range(count))
        ir += f"define void @f{count}() !reqd_work_group_size !0 {{ call void @f0() }}\n!0 = !{{i32 8}}\n"
        result = self.fix("--from-ir", self.write("k.ll", ir), "-", input=module("f0"), preexec_fn=capped(256))
        self.assertIn(".reqntid 8", result.out)


main()
