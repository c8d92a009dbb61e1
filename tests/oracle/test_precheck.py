"""`--check -Werror` against `ptxas -Werror`, on seeded combinations. COMBINATIONS sets how many."""
import collections
import os
import random
import re

from support.harness import Case, in_parallel, main, ptx

# Where we fail and ptxas does not. docs/diagnostics.md gives the reason for each.
STRICTER = {"block-size", "cluster-size", "conflict", "duplicate", "register-file", "setmaxnreg",
            "unreachable", "zero-bound"}
SIZES = ["1", "32", "33", "65", "128", "256", "384", "512", "768", "1024", "16, 16", "8, 8, 8"] * 3 + [
    "0", "1025", "2049", "1, 1, 65", "65536, 65536", "4294967295"]
DIRECTIVES = [
    (".maxntid", 0.5, SIZES), (".reqntid", 0.25, SIZES), (".maxntid", 0.03, SIZES),
    (".minnctapersm", 0.4, "0 1 1 1 2 2 2 3 4 6 8 16 17 24 25 32 33".split()),
    (".maxnreg", 0.3, "0 16 23 24 32 64 65 100 128 168 255 256".split()), (".maxnctapersm", 0.02, ["2"]),
    (".maxclusterrank", 0.12, "0 2 8 9".split()), (".reqnctapercluster", 0.12, ["0", "2", "2, 2, 2", "4, 4"]),
    (".explicitcluster", 0.05, [""]), (".blocksareclusters", 0.03, [""])]
VERSIONS = "6.3 7.0 7.1 7.3 7.4 7.7 7.8 8.0 8.5 8.6 8.7 8.8 9.0".split()


def combination(seed, arches, versions):
    rng = random.Random(seed)
    target = rng.choice([a for a in arches if a.startswith("sm_")])
    arch = rng.choice([target, target, rng.choice(arches), rng.choice(arches[arches.index(target):])])
    lines = [f"{name} {rng.choice(values)}" for name, chance, values in DIRECTIVES if rng.random() < chance]
    rng.shuffle(lines)
    body = "ret;"
    if target.endswith("a") and rng.random() < 0.4:
        body = f"setmaxnreg.{rng.choice(['dec', 'inc'])}.sync.aligned.u32 {rng.choice([16, 24, 64, 96, 100, 168, 232])}; ret;"
    version = rng.choice([versions[-1]] * 23 + versions)
    return arch, ptx(*lines, header=f".version {version}\n.target {target}\n.address_size 64\n", body=body)


class Precheck(Case):
    def setUp(self):
        super().setUp()
        # Only those that our table has: a later ptxas knows more.
        names = set(re.findall(r"'((?:sm|compute)_\d+[af]?)'", self.run_program("ptxas", "--help").out))
        known = [n for n in names
                 if not self.fix("--check", "--arch", n, "-", input=ptx(), status=None).ids.count("unknown-arch")]
        self.arches = sorted(known, key=lambda name: (int(re.search(r"\d+", name)[0]), name))
        self.versions = [version for version in VERSIONS if self.ptxas_takes(version, "sm_75")]
        # ptxas 13.0 takes sm_88 from .version 7.3 on. The table follows 13.2, which asks for 9.0.
        self.is_lax_on_sm_88 = self.ptxas_takes("7.3", "sm_88")

    def ptxas_takes(self, version, arch):
        path = self.write("probe.ptx", ptx(header=f".version {version}\n.target {arch}\n.address_size 64\n"))
        return self.run_program("ptxas", "-arch", arch, path, "-o", "probe.cubin", status=None).status == 0

    def compare(self, case):
        number, (arch, text) = case
        path = self.write(f"{number}.ptx", text)
        output = [] if arch.startswith("compute") else ["-o", f"{number}.cubin"]
        theirs = self.run_program("ptxas", "-Werror", "-arch", arch, path, *output, status=None)
        ours = self.fix("--check", "-Werror", "--arch", arch, path, status=None)
        context = f"-arch {arch}\n{text}{theirs.err}{ours.err}"
        if theirs.status != 0:
            self.assertEqual(ours.status, 1, context)
            return "both fail"
        allowed = set(STRICTER)
        # ptxas takes 65536 x 65536 threads for 0, and then checks no further.
        if "65536" in text:
            allowed.add("min-blocks")
        if self.is_lax_on_sm_88 and ".target sm_88" in text:
            allowed.add("isa-version")
        self.assertLessEqual(set(ours.ids), allowed, context)
        if ours.ids == ["setmaxnreg"]:
            self.assertIn("C7508", theirs.err, context)
        return "only ours fails" if ours.status else "both pass"

    def test_seeded_combinations(self):
        count = int(os.environ.get("COMBINATIONS", 400))
        cases = [combination(seed, self.arches, self.versions) for seed in range(count)]
        outcomes = collections.Counter(in_parallel(self.compare, enumerate(cases)))
        print(dict(outcomes))
        self.assertGreater(min(outcomes["both fail"], outcomes["both pass"]), count // 5)

    def test_every_setmaxnreg_count(self):
        header = ".version 8.0\n.target sm_90a\n.address_size 64\n"
        counts = [*range(0, 272, 4), 23, 25, 255, -24, "0x20", "WARP_SZ", "4 * 8"]
        cases = [("sm_90a", ptx(".maxnreg 24", header=header, body=f"setmaxnreg.inc.sync.aligned.u32 {count}; ret;"))
                 for count in counts]
        outcomes = collections.Counter(in_parallel(self.compare, enumerate(cases)))
        self.assertEqual(outcomes, {"both pass": 33, "both fail": len(counts) - 33})

    def test_the_edges_of_each_row_of_the_table(self):
        oldest = ptx(header=".version 6.0\n.target sm_50\n.address_size 64\n")
        cases = []
        for arch in (a for a in self.arches if a.startswith("sm_")):
            raised = self.fix("-q", "--target", arch, "-", input=oldest).out
            cases.append((arch, raised))
            older = [v for v in VERSIONS if v < raised.split()[1]]
            if older:
                cases.append((arch, re.sub(r"version \S+", "version " + older[-1], raised)))
            for threads in 32, 128:
                clamped = self.fix("--clamp", "--launch-bounds", f"{threads},99", "-", input=raised).out
                cases += [(arch, clamped), (arch, re.sub(r"(?<=ctapersm )\d+", lambda n: str(int(n[0]) + 1), clamped))]
        outcomes = collections.Counter(in_parallel(self.compare, enumerate(cases)))
        self.assertEqual(outcomes.pop("only ours fails", 0), 1 if self.is_lax_on_sm_88 else 0)
        self.assertEqual(set(outcomes), {"both fail", "both pass"})


main()
