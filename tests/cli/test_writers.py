"""How the tuners and kernel-launches merge their rules into a file."""
import random
import re

from support.harness import HEADER, in_parallel, main, module, tool
from support.traces import launched_with, needs_kernel_launches
from support.tuners import Modelled, kernel

LIGHT = "// wants 20"
# As version 0.2 wrote them.
OLD_RULE = """\
  # ptx-tune: on sm_90 with 512 threads, registers 200 -> 128, spill bytes 0 -> 576, blocks per SM 0 -> 1.
  - kernel: "k"
    arch: sm_90
    max_threads: 512
"""
OLD_LAUNCHES = """\
# Written by kernel-launches. A trace is a sample: other inputs, settings or GPUs may launch
# these kernels with other sizes. Add those launches before you rely on a bound.
version: 1
rules:
  - kernel: "c"
    max_threads: 128
    launches:
      - {block: 128, count: 2, ns: 8000}
  - kernel: "f(int)"
    max_threads: 1024
    launches:
      - {block: 64, count: 1}
  - kernel: "t<int>"
    max_threads: 64
    launches:
      - {block: 64, count: 1}
"""


class Writers(Modelled):
    def rules(self):
        return (self.dir / "r.yaml").read_bytes().decode()

    def tuned(self, text=HEADER + kernel("k"), *arguments, threads=512, **checks):
        launches = self.launches(**{'"*"': f"{{block: {threads}}}"}) if threads else ()
        self.result = self.tune(text, *launches, "--write-rules", "r.yaml", *arguments, **checks)
        return self.rules()

    def traced(self, sizes, *arguments, **checks):
        self.result = self.run_program("kernel-launches", "-", "-o", "r.yaml", *arguments, input=launched_with(sizes), **checks)
        return self.rules()

    def limits(self, *symbols):
        edited = self.fix("--rules", "r.yaml", "-", input=module(*symbols), ids=[]).out
        return [(bounds.get("max_threads") or [None])[0] for bounds in self.bounds("ptx-fix", "-", input=edited).values()]


class Tuners(Writers):
    RULE = """\
  # ptx-tune: on sm_90 with 512 threads, registers 200 -> 128, spill bytes 0 -> 576, blocks per SM 0 -> 1. [5a6ba1ab]
  - symbol: "k"
    arch: sm_90
    max_threads: 512
"""

    def merged(self, old, *arguments, **checks):
        self.write("r.yaml", old)
        return self.tuned(*arguments, **checks)

    def test_a_new_rule_goes_to_the_end_of_any_list(self):
        mine = "  - {kernel: é, max_threads: 64} # mine\n"
        for before, after in [("# notes\nrules:\n" + mine, "# the end\nversion: 1\n"), ("rules: # none yet\n", ""),
                              ("\ufeffrules:\n" + mine, "...\n"),
                              ("rules:\n  -\n    kernel: a\n    min_blocks: 1\n    # why\n", "")]:
            for line_end in "\n", "\r\n":
                self.assertEqual(self.merged((before + after).replace("\n", line_end)),
                                 (before + self.RULE + after).replace("\n", line_end))
        for old, start in [("rules: []\n", "rules:\n"), ("version: 1", "version: 1\nrules:\n"),
                           ("# mine", "# mine\nversion: 1\nrules:\n"), ("rules:\n" + mine.rstrip(), "rules:\n" + mine)]:
            self.assertEqual(self.merged(old), start + self.RULE)
        self.assertEqual(self.merged("rules:\n" + mine[2:]), re.sub("^  ", "", "rules:\n" + mine + self.RULE, flags=re.M))
        self.assertEqual(self.merged(" version: 1\n"), re.sub("^(?=.)", " ", "version: 1\nrules:\n" + self.RULE, flags=re.M))

    def test_its_own_rule_is_replaced_in_place_and_the_rest_is_kept(self):
        others = OLD_RULE.replace('"k"', '"other"') + OLD_RULE.replace("arch: sm_90", "arch: sm_80")
        others += "  - {kernel: k*, max_stack_bytes: 9}\n"
        stale = self.merged("rules:\n", threads=1024).replace("sm_90\n", "sm_90 # timed in May\n")
        expected = "rules:\n  # timed in May\n" + self.RULE + others
        self.assertEqual(self.merged(stale + others), expected)
        self.assertEqual(self.tuned(), expected)
        self.assertEqual(self.tuned(HEADER + kernel("k", body=LIGHT)), expected.replace(self.RULE, ""))
        self.assertEqual(self.merged("rules:\n" + self.RULE, HEADER + kernel("k", body=LIGHT)), "rules: []\n")

    def test_a_rule_of_version_0_2_is_its_own_unless_it_names_another_overload(self):
        self.assertEqual(self.merged("rules:\n" + OLD_RULE), "rules:\n" + self.RULE)
        self.assertEqual(re.findall("- kernel.*", self.merged("rules:\n" + OLD_RULE, HEADER + kernel("_Z1ki"))),
                         ['- kernel: "k(int)"'])
        self.assertIn(OLD_RULE, self.merged("rules:\n" + OLD_RULE, HEADER + kernel("_Z1ki") + kernel("_Z1kf")))

    def test_a_run_that_knows_less_keeps_the_rule(self):
        old = "rules:\n" + self.RULE
        for text in kernel("k"), kernel("k", body=LIGHT), kernel("k", ".maxntid 256", body="// settles 64"):
            self.assertEqual(self.merged(old, HEADER + text, threads=None), old)
        self.assertEqual(self.merged(old, HEADER + kernel("k", body=LIGHT), "--arch", "100"), old)
        text = HEADER + kernel("k", body="// wants 40")
        for_goal = self.merged("", text, "--goal", "occupancy")
        self.assertIn("min_blocks", for_goal)
        self.assertEqual(self.tuned(text), for_goal)

    def test_a_static_namesake_in_another_file_does_not_cost_the_rule(self):
        def static(body):
            return HEADER + kernel("k", body=body).replace(".visible", "")

        old = "rules:\n" + self.RULE
        self.assertEqual(self.merged(old, static(LIGHT), ids=["no-rule"]), old)
        self.assertEqual(self.merged(old, static("// wants 150")), old)
        self.assertEqual(self.merged(old, static("// wants 100, settles 64"), status=1, ids=["no-rule"]), old)
        self.assertEqual(self.merged(old, static(LIGHT), threads=1024, status=1, ids=["no-rule"]), old)
        # The same figures show that it is the same kernel.
        self.assertIn("max_threads: 1024", self.merged(old, static("// wants 200"), threads=1024, ids=[]))
        self.assertNotIn("max_threads", self.merged(old, static("// wants 200"), threads=128, ids=[]))
        self.assertNotIn("max_threads", self.merged(old, HEADER + kernel("k", body=LIGHT), ids=[]))

    def test_a_run_for_another_gpu_does_not_replace_the_rule(self):
        settles = HEADER + kernel("k", body="// wants 200, settles 64")
        first = self.tuned(settles)
        self.assertIn("min_blocks: 1", first)
        self.assertEqual(self.tuned(HEADER + kernel("k"), "--arch", "100", ids=[]), first)
        old = "rules:\n" + self.RULE
        self.assertEqual(self.merged(old, settles, "--arch", "100", status=1, ids=["no-rule"]), old)
        self.assertIn("measured on another GPU", self.result.err)

    def test_the_users_rules_stay_and_win(self):
        for mine, limit in [(self.RULE.replace("max_threads: 512", "max_threads: 1024"), 1024),
                            (self.RULE.replace("on sm_90", "(keep) on sm_90"), 512),
                            (self.RULE + "    max_stack_bytes: 64\n", 512),
                            ('  - {kernel: "?", arch: "sm_9*", maxntid: 1024}\n', 1024),
                            ('  # registers 130 -> 128\n  - {kernel: k, max_threads: 1024}\n', 1024)]:
            self.assertIn(mine, self.merged("rules:\n" + mine, threads=256))
            self.assertEqual(self.limits("k"), [limit])
        self.merged("rules:\n  - {kernel: k, launches: [{threads: 1024}]}\n")
        self.assertEqual(self.limits("k"), [1024])

    def test_a_rule_for_a_suffix_still_wins(self):
        mine = "  # mine\n  - {kernel: k, arch: sm_90a, max_threads: 1024}\n"
        self.assertEqual(self.merged("rules:\n" + mine), "rules:\n" + self.RULE + mine)

    def test_text_that_only_looks_like_its_comment_is_kept(self):
        old = 'rules:\n  - max_spills: 1\n    symbol: "a\n  # ptx-tune: on b."\n  - {kernel: k, min_blocks: 1}\n'
        self.assertIn(old, self.merged(old))

    def test_what_cannot_take_rules_is_found_before_any_tuning(self):
        for old in "rules: [\n  # {kernel: k, max_threads: 64}\n]\n", "{}", "int main;\n":
            self.assertEqual(self.merged(old, status=2), old)
            self.assertEqual(self.runs(), [])
        result = self.tune(HEADER + kernel("k"), "--write-rules", "no-such/r.yaml", status=2, ids=["io"])
        self.assertIn("no-such/r.yaml: error: cannot write in its directory: No such file", result.err)
        self.assertEqual(self.runs(), [])

    def test_tuning_a_tuned_build_keeps_the_rule(self):
        old = "rules:\n" + self.RULE
        for budget in [], [".minnctapersm 1"]:
            self.assertEqual(self.merged(old, HEADER + kernel("k", ".maxntid 512", *budget)), old)
            self.assertIn("note: wrote 0 rules, kept 1 [edit]", self.result.err)

    def test_a_new_rule_for_a_tuned_build_does_all_that_the_earlier_one_did(self):
        old = "rules:\n" + OLD_RULE.replace("max_threads: 512", "max_threads: 1024\n    strip: [min_blocks]")
        self.assertIn("    max_threads: 512\n    strip: [min_blocks]\n", self.merged(old, HEADER + kernel("k", ".maxntid 1024")))

    def test_kernels_that_get_no_rule_for_one_reason_share_a_warning(self):
        for names, listed in [("a", "'a'"), ("ab", "'a' and 'b'"), ("abc", "'a', 'b' and 'c'"),
                              ("abcde", "'a', 'b', 'c' and 2 more")]:
            self.tuned(HEADER + "".join(map(kernel, names)), threads=None, ids=["no-rule"])
            self.assertIn(f"no rule is written for {listed}: the block size is not known;", self.result.err)

    def test_each_rule_reaches_only_its_kernel_in_any_file(self):
        heavy = {"tile": 'symbol: "tile"', "_Z4tilePf": r"kernel: 'tile(float\*)'", "_Z3oneIPiEvv": r"kernel: 'one<int\*>()'",
                 "_ZN36_GLOBAL__N__0a1b2c3d_4_a_cu_0a1b2c3d4anonEv": 'kernel: "(anonymous namespace)::anon()"',
                 "_ZL1sv__intern__0a1b2c3d": 'kernel: "s()"'}
        self.assertEqual(re.findall("^  - (.*)", self.tuned(HEADER + "".join(map(kernel, heavy))), re.M), list(heavy.values()))
        others = "_Z4tilePi", "_Z3oneIPPiEvv", "_Z3oneIPiEvi", "_Z1si"
        self.assertEqual(self.limits(*(name.replace("0a1b2c3d", "ffeeddcc") for name in heavy), *others),
                         [512] * len(heavy) + [None] * len(others))

    def test_no_rule_is_tied_to_the_checkout(self):
        for form in "_ZL1kv__intern__{}", "_ZL1kv__static__{}", "__nv_static_2_{}__Z1kv":
            text = HEADER + kernel(form.format("a1")) + kernel(form.format("b2"))
            self.assertIn("rules: []", self.merged("", text, "-k", form.format("a1"), status=1, ids=["no-rule"]))


@needs_kernel_launches
class Launches(Writers):
    def test_a_later_trace_breaks_no_earlier_launch(self):
        self.traced({"k(int)": 256, "other(int)": 32}, "--bounds")
        for name, threads, options, limit in [("k(int)", 64, ["--bounds"], 256), ("_Z1ki", 512, [], 512)]:
            text = self.traced({name: threads}, *options, ids=[])
            self.assertEqual(self.limits("_Z1ki", "_Z5otheri"), [limit, 32])
            self.assertEqual(self.traced({name: threads}, *options), text)
        self.assertEqual(re.findall(r"block: (\d+), count: 1,", text), ["64", "256", "512", "32"])

    def test_another_spelling_finds_the_rule(self):
        self.traced({"void t<(int)1, float>(const T2 *)": 256}, "--bounds")
        self.assertEqual(self.traced({"_Z1tILi1EfEvPKT0_": 512}).count("- kernel"), 1)
        self.assertEqual(self.limits("_Z1tILi1EfEvPKT0_"), [512])

    def test_an_edited_rule_stays_and_is_not_repeated(self):
        for edit in [("count: 1", "count: 9"), ("    traced", "    max_spills: 0\n    traced"),
                     ("0}\n", "0}\n      - {block: 8}\n")]:
            self.write("r.yaml", "")
            edited = self.traced({"k(int)": 64}).replace(*edit)
            self.write("r.yaml", edited)
            self.assertEqual(self.traced({"k(int)": 64}), edited)
            self.assertIn(edited, self.traced({"k(int)": 128}))
            self.assertIn("block: 128", self.rules())

    def test_the_users_bounds_and_launches_decide(self):
        for name in "kernel: k", 'kernel: "*"', "symbol: _Z1ki":
            for keys, limit, ids in [("maxntid: 512", 512, ["no-rule"]), ("launches: [{block: 1024}]", 1024, []),
                                     ("required_threads: 256", None, ["no-rule"]),
                                     ("if_unset: true, max_threads: 512", 512, ["no-rule"])]:
                self.write("r.yaml", f"rules:\n  - {{{name}, {keys}}}\n")
                self.traced({"k(int)": 256}, "--bounds", ids=ids)
                self.assertEqual(self.limits("_Z1ki"), [limit])
            for keys in "max_threads: 128", "required_threads: 16x16":
                old = self.write("r.yaml", f"rules:\n  - {{{name}, {keys}}}\n").read_text()
                self.assertEqual(self.traced({"k(int)": 256}, status=1, ids=["breaks-launch"]), old)
        self.write("r.yaml", 'rules:\n  - {kernel: "_Z1k*", max_threads: 512}\n')
        self.traced({"k(int)": 256}, "--bounds")
        self.assertEqual(self.limits("_Z1ki"), [512])

    def test_only_a_rules_file_is_written_to(self):
        for old in "Name,BlkX\n", "\0\1", "name: ci\n", "rules:\r  - {kernel: a, max_threads: 1}\r":
            self.write("r.yaml", old)
            self.assertEqual(self.traced({"k": 64}, status=2), old)

    def test_a_file_of_version_0_2(self):
        self.write("r.yaml", OLD_LAUNCHES + "  - {kernel: mine, launches: [{block: 32}]}\n")
        text = self.traced({"c": 256, "f(int)": 128, "void t<int>(int)": 32}, ids=[])
        self.assertEqual(self.limits("c", "_Z1fi", "_Z1tIiEvi", "_Z1ci", "_Z1tIiEvf"), [256, 1024, 64, None, None])
        self.assertEqual(text.count("traced: true"), 4)
        self.assertIn("did you mean", self.fix("--audit", "--rules", "r.yaml", "-", input=module("mind"), status=1).err)
        self.write("r.yaml", OLD_LAUNCHES)
        self.assertEqual(self.tuned().count("traced: true"), 3)
        self.assertEqual(self.traced({"c": 64}).count('"c"'), 1)

    def test_a_tuner_gives_no_bound_for_a_short_name(self):
        self.run_program("kernel-launches", "-", "-o", "r.yaml", input="Duration (ns),BlkX,BlkY,BlkZ,Name\n1,512,1,1,k\n")
        self.assertNotIn("max_threads", self.tuned(threads=None, status=None))
        self.traced({"k": 512, "other(int)": 32})
        self.assertIn("max_threads: 512", self.tuned(threads=None))

    def test_parallel_runs_lose_no_rule(self):
        def run(n):
            if n % 2:
                self.run_program("kernel-launches", "-", "-o", "r.yaml", input=launched_with({f"k{n}": 64}))
            else:
                self.run_program("ptx-tune", "--ptxas", self.ptxas, "-k", f"k{n}", "--threads", "512", "--write-rules",
                                 "r.yaml", "-", input=HEADER + kernel(f"k{n}"))
        in_parallel(run, range(16))
        self.assertCountEqual(re.findall('symbol: "k(.*)"', self.rules()), map(str, range(16)))


@needs_kernel_launches
class Sequences(Writers):
    NAMES = {"a": "a", "_Z1ai": "a(int)", "_Z1af": "a(float)", "_ZN1n1aEi": "n::a(int)"}
    IR = """target triple = "amdgcn-amd-amdhsa"
define amdgpu_kernel void @{}(ptr addrspace(1) %p) "target-cpu"="gfx90a" {{
  %all = load volatile <160 x i32>, ptr addrspace(1) %p
  store volatile <160 x i32> %all, ptr addrspace(1) %p
  ret void
}}
"""

    def split(self):
        """Each rule's lines, from its mark on and without the user's comments."""
        text = re.sub(r"^ *# note \d+\n| # note \d+", "", self.rules(), flags=re.M)
        return re.findall(r"^(?:  # .*\n)?  - .*\n(?:    .*\n)*", text, re.M)

    def edit(self, chance, step, edited):
        text, rules = self.rules().replace("rules: []", "rules:"), [r for r in self.split() if r in self.rules()]
        rule = chance.choice(rules or [None])
        kind = chance.choice(["comment", "value", "key", "rule"]) if rule else "rule"
        if kind == "rule":
            keys = chance.choice([f"max_stack_bytes: {9000 + step}", "launches: [{block: 64}]"])
            name = chance.choice(["a", "*::a", "a(int)"])
            text += f'  # note {step}\n  - {{kernel: "{name}", arch: [sm_90, gfx90a, sm_{step + 200}], {keys}}}\n'
        elif kind == "comment":
            text = text.replace(rule, f"{rule[:-1]} # note {step}\n")
        else:
            new = re.sub("count: ", "count: 7", rule) if kind == "value" else rule + "    clamp: true\n"
            if new != rule and "clamp" not in rule and "{kernel" not in rule:
                text = text.replace(rule, new)
                edited.add(new)
        self.write("r.yaml", text)

    def run_writer(self, chance):
        """Returns what the mark, name and arch of a rule hold if this run may replace it."""
        symbol, threads = chance.choice(list(self.NAMES)), chance.choice([64, 256, 512, 1024])
        name, program = f'"{self.NAMES[symbol]}"', chance.choice(["kernel-launches"] * 3 + ["ptx-tune"] * 3 + ["amdgpu-tune"])
        if program == "kernel-launches":
            self.traced({chance.choice([symbol, self.NAMES[symbol]]): threads}, *chance.choice([[], ["--bounds"]]), status=None)
            return program, name
        if program == "amdgpu-tune":
            self.result = self.run_program(program, "--clang", tool("clang-22"), "-j1", "-k", symbol, "--threads", "256",
                                           "--write-rules", "r.yaml", self.write("k.ll", self.IR.format(symbol)), status=None)
            return program, name, "arch: gfx90a"
        arch = chance.choice(["sm_80", "sm_90"])
        self.tuned(HEADER.replace("sm_90", arch) + kernel(symbol, body=chance.choice(["// wants 200", "// wants 200", LIGHT])),
                   threads=chance.choice([threads, threads, None]), status=None)
        return program, name, f"arch: {arch}"

    def test_no_run_loses_what_it_did_not_replace(self):
        authors = set()
        for seed in range(6):
            chance, edited = random.Random(seed), set()
            self.write("r.yaml", "rules: []\n")
            for step in range(25):
                if chance.random() < 0.3:
                    self.edit(chance, step, edited)
                    continue
                text, before = self.rules(), self.split()
                may_replace = self.run_writer(chance)
                after, context = self.split(), f"seed {seed}, step {step}:\n{text}\n{self.result.err}\n{self.rules()}"
                self.assertLess(self.result.status, 2, context)
                self.assertCountEqual(re.findall(r"# note \d+", self.rules()), re.findall(r"# note \d+", text), context)
                stays = [rule for rule in before if rule in edited or not all(part in rule for part in may_replace)]
                self.assertEqual([rule for rule in after if rule in stays], stays, context)
                for rule in before:
                    for block in re.findall(r"\{block: \d+, count", rule):
                        self.assertTrue(any(block in new and rule.split("\n")[1] in new for new in after), context)
                self.fix("--rules", "r.yaml", "-", input=module(*self.NAMES))
                authors.update(re.findall(r"^  # ([a-z-]+).*\]$", self.rules(), re.M))
        self.assertEqual(authors, {"kernel-launches", "ptx-tune", "amdgpu-tune"})


main()
