"""Each limit of docs/limits.md, and ten times the largest real sizes, under a cap on memory and processor time.

The time cap is no measure of speed. It is some hundred times what a run needs, and stops quadratic work.
"""
import gzip
import resource
import struct
import subprocess
import zlib

from support import layouts
from support.harness import HEADER, SAMPLES, Case, command, main, module, plain_build_only, ptx
from support.traces import NSYS_HEADER, LaunchCase, kernel_event, kineto, launched_with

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

    def test_pattern_and_list_of_architectures(self):
        name = "k" * 65536
        self.fix("-k", name, "-", input=ptx(name=name), preexec_fn=capped(16))
        self.refused("ptx-fix", "64 KiB", "-k", name + "k", "-")
        self.fix("--check", "--arch", "90;" * 21844 + "90a;", "-", input=ptx(), preexec_fn=capped(16))
        self.refused("ptx-fix", "64 KiB", "--arch", "90;" * 21845 + "90", "-")

    def test_baseline(self):
        path = self.write("k.ptx", ptx())
        at_limit = self.fix("--check", "--baseline", self.sparse(b"not a baseline", 1 << 30), path, status=2,
                            preexec_fn=capped(16))
        self.assertIn("NUL", at_limit.err)
        self.refused("ptx-fix", "1 GiB", "--baseline", self.sparse(b"", (1 << 30) + 1), path)
        saved = self.fix("--list", "--resources", "--json", path).out
        for depth, status in (2047, 0), (2048, 2), (MIB, 2):
            nested = self.write("b.json", '{"other":' + "[" * depth + "]" * depth + "," + saved[1:])
            self.fix("--check", "--baseline", nested, path, status=status, preexec_fn=capped(16))

    def test_longest_symbol_that_is_demangled(self):
        for length, status in (4096, 0), (4097, 1):
            size = length - len("_Z1kI4000Evv")
            symbol = f"_Z1kI{size}{'a' * size}Evv"
            self.assertEqual(len(symbol), length)
            self.fix("-k", "k<a*>", "-", input=module(symbol), status=status, preexec_fn=capped(16))

    def test_deepest_name_that_is_respelled(self):
        for depth, status in (199, 0), (200, 1):
            symbol = "_Z1kI" + "1aI" * (depth - 1) + "Li1E" + "E" * depth + "vv"
            pasted = "k<" + "a<" * (depth - 1) + "(int)1" + ">" * depth
            self.fix("-k", pasted, "-", input=module(symbol), status=status, preexec_fn=capped(16))

    def test_block_sizes_and_jobs_of_a_tuner(self):
        def refusal(*arguments):
            return self.run_program("ptx-tune", "--ptxas", "false", *arguments, "-", input=ptx(), status=2,
                                    preexec_fn=capped(16)).ids[0]

        sizes = [str(32 * n) for n in range(1, 33)]
        self.assertEqual(refusal("--threads", ",".join(sizes), "-j", "256"), "tool")
        self.assertEqual(refusal("--threads", ",".join([*sizes, "100"])), "usage")
        self.assertEqual(refusal("-j", "257"), "usage")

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


@plain_build_only
class Traces(LaunchCase):
    def passes(self, trace, memory=16):
        """Returns the number of launches."""
        result = self.launches(self.write("t", trace), "--json", "-o", "r.yaml", preexec_fn=capped(memory))
        return sum(record["count"] for record in result.records("launch"))

    def fails(self, trace, words, id="limit", memory=16):
        result = self.launches(self.write("t", trace).name, status=2, ids=[id], preexec_fn=capped(memory))
        self.assertIn(words, result.err)

    def test_name(self):
        for name in "k" * 65536, "k<a" + "*" * 65527 + ">(int)":
            self.assertEqual(self.passes(f"{NSYS_HEADER}1,1,1,1,{name}\n"), 1)
            self.fix("--rules", "r.yaml", "-", input=ptx(), preexec_fn=capped(16))
        self.fails(f"{NSYS_HEADER}1,1,1,1,{'k' * 65537}\n", "t:2:1: error: a kernel's name is longer than the limit of 64 KiB")

    def test_all_names(self):
        """These kernels have no instances, so their names are kept and no more."""
        rows = "".join(f"0,1,1,1,1,{n:065536}\n" for n in range(1023))
        trace = f"Instances,{NSYS_HEADER}{rows}1,1,1,1,1,{'k' * 65536}\n"
        self.assertEqual(self.passes(trace, memory=80), 1)
        self.fails(trace + "1,1,1,1,1,k\n", "64 MiB", memory=80)

    def test_overloads(self):
        names = [f"k(s{n})" for n in range(50000)]
        self.assertEqual(self.passes(launched_with(dict.fromkeys(names[:1024], 1)), memory=64), 1024)
        for count in 1025, 50000:
            self.fails(launched_with(dict.fromkeys(names[:count], 1)), "overloads of 'k'", memory=32)

    def test_deep_templates(self):
        names = ["k" + opening * (60000 // len(opening)) + "(int)" for opening in ("<", "<a", "(", "<[lambda(")]
        self.assertEqual(self.passes(launched_with(dict.fromkeys(names, 1))), len(names))

    def test_line_and_row(self):
        row = "1,1,1,1,k(int)"
        for filler in " ", ",":
            self.assertEqual(self.passes(NSYS_HEADER + row.ljust(4 * MIB, filler), memory=64), 1)
        self.fails(NSYS_HEADER + row.ljust(4 * MIB + 1), "t:2:1: error: a line is longer than the limit of 4 MiB")
        self.fails(NSYS_HEADER + '"' + ("x" * 1023 + "\n") * 4097, "t:2:1: error: a row is longer than the limit of 4 MiB")

    def test_id_of_a_launch_in_several_rows(self):
        header = "Kernel_Name,Workgroup_Size,Counter_Name,Dispatch_Id\nk(int),64,A,"
        self.assertEqual(self.passes(header + "1" * 64 + "\n"), 1)
        self.fails(header + "1" * 65 + "\n", "Dispatch_Id", "invalid-value")

    def test_gzip_that_unpacks_to_text_without_a_table(self):
        lines = gzip.compress(b"x" * (MIB - 1) + b"\n") * 256
        table = gzip.compress(f"{NSYS_HEADER}1,1,1,1,k(int)\n".encode())
        self.assertEqual(self.passes(lines + table), 1)
        self.fails(lines + gzip.compress(b"\n") + lines * 40 + table, "t:257:1: error: no table of launches starts")

    def test_gzip_that_unpacks_to_a_million_launches(self):
        rows = gzip.compress(b"1,1,1,1,k(int)\n" * 10000)
        self.assertEqual(self.passes(gzip.compress(NSYS_HEADER.encode()) + rows * 100, memory=4), 1000000)

    def test_json_value(self):
        self.assertEqual(self.passes(kineto(kernel_event(other="x" * (8 * MIB))), memory=32), 1)
        # The length is checked between chunks of 128 KiB.
        self.fails(kineto(kernel_event(other="x" * (8 * MIB + MIB // 4))), "8 MiB", memory=32)
        self.fails(gzip.compress(b'{"a":') + gzip.compress(b"1" * MIB) * 10000, "8 MiB", memory=32)

    def test_json_nesting(self):
        def nested(depth):
            return '{"a":' + "[" * (depth - 1) + "]" * (depth - 1) + "," + kineto(kernel_event())[1:]

        self.assertEqual(self.passes(nested(64)), 1)
        for depth in 65, MIB:
            self.fails(nested(depth), "t:1:69: error: the JSON nests deeper than the limit of 64")

    def with_view(self, query, helpers=""):
        return self.edited_database("nsys-2025.sqlite", f"""ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL RENAME TO old;
            {helpers} CREATE VIEW CUPTI_ACTIVITY_KIND_KERNEL AS {query}""")

    def test_what_a_gpu_can_launch(self):
        for column, most, words in ("blockX", 1024, "1024 threads"), ("clusterX", 1024, "more blocks"), \
                ("dynamicSharedMemory", MIB, "dynamic shared memory"):
            def trace(value):
                return self.edited_database("nsys-2025.sqlite", f"""
                    UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET blockY = 1, blockZ = 1, clusterY = 1, clusterZ = 1;
                    UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET {column} = {value}""")

            self.assertEqual(self.passes(trace(most)), 10)
            self.fails(trace(most + 1), words, "invalid-value")

    def test_steps_of_a_view(self):
        def repeated(times):
            return self.with_view(f"WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r LIMIT {times}) "
                                  "SELECT old.* FROM r, old")

        self.assertEqual(self.passes(repeated(5000)), 50000)
        for times in 20000, -1:
            self.fails(repeated(times), "100 steps")

    def test_memory_of_a_view(self):
        def doubled(times):
            tables = "".join(f", v{n + 1} AS (SELECT * FROM v{n} UNION ALL SELECT * FROM v{n})" for n in range(times))
            return self.with_view(f"WITH v0 AS (SELECT 1){tables} SELECT old.* FROM old, v{times}")

        self.assertEqual(self.passes(doubled(8), memory=96), 2560)
        self.fails(doubled(40), "64 MiB of memory", memory=96)
        sorting = ("WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r LIMIT 1000) "
                   f"SELECT old.* FROM r, old ORDER BY '{'x' * 60000}' || n LIMIT 1000000")
        self.fails(self.with_view(sorting), "64 MiB of memory", memory=96)

    def test_a_view_that_calls_a_slow_function(self):
        search = "instr(printf('%.*c', 4000000, 'a'), printf('%.*c', 2000000 + rowid, 'a') || 'b')"
        self.fails(self.with_view(f"SELECT * FROM old WHERE {search} = 0"), "not authorized to use function", "malformed")


main()
