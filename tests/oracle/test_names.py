"""The kernels of the vendors' libraries are selected by the names that other demanglers print for them.

ALL_LIBRARIES=1 adds rocSPARSE and cuSPARSE.
"""
import fnmatch
import json
import os
import random
import unittest

from support.harness import Case, cuda_file, main, module, system_library

slow = unittest.skipUnless(os.environ.get("ALL_LIBRARIES"), "set ALL_LIBRARIES=1")


class Patterns(Case):
    def last_matches(self, patterns):
        """For each kernel, the last pattern that matches it. The rules carry their numbers in as a bound."""
        rules = "".join(f"- {json.dumps({'kernel': pattern, 'min_blocks': number})}\n"
                        for number, pattern in enumerate(patterns, 1))
        edited = self.fix("--rules", self.write("r.yaml", "rules:\n" + rules), "-Wno-all", "all.ptx", "-o", "-").bytes
        return {symbol: patterns[bounds["min_blocks"] - 1]
                for symbol, bounds in self.bounds("ptx-fix", "-Wno-all", "-", input=edited).items() if bounds}


class ManyPatterns(Patterns):
    def test_globs_select_what_fnmatch_does(self):
        chance = random.Random(1)
        names = sorted({"k" + "".join(chance.choices(["ab", "ba", "c", "d" * 20], k=6)) for _ in range(300)})
        globs = set()
        for name in names:
            start, middle, end = sorted(chance.sample(range(len(name) + 1), 3))
            globs.add(chance.choice(["*", "k*", "?*"]) + name[start:middle] + chance.choice("*?") + name[middle + 1:end]
                      + chance.choice(["*", name[end:]]))
        globs = sorted(globs, key=lambda glob: (len(glob), glob))
        self.write("all.ptx", module(*names))
        self.assertEqual(self.last_matches(globs),
                         {name: glob for glob in globs for name in names if fnmatch.fnmatchcase(name, glob)})

    def test_names_that_differ_only_within_parentheses(self):
        symbols = [form.format(n) for n in range(8) for form in (
            "_Z3runIZ5solveR4GridILi{}EEEUliE_Evi", "_Z3runIZ5solveR4GridILi{}EEEUlT_E0_Evi",
            "_Z3runIZ4stepvEUl4GridILi{}EEE_Evi", "_Z3runIZ4pushILi{}EfEvPT0_EUliE_Evi",
            "_Z4fillPK2S{}i", "_Z4copyIfEvPKT_2S{}")] + ["_Z4fillv"]
        self.write("all.ptx", module(*symbols))
        for demangler in "c++filt", "llvm-cxxfilt-22", "cu++filt":
            printed = self.run_program(demangler, input="\n".join(symbols) + "\n").out.splitlines()
            self.assertNotIn("_Z", "".join(printed))
            self.assertEqual(self.last_matches(printed), dict(zip(symbols, printed)), demangler)


class Libraries(Patterns):
    def compare(self, library, symbols, demangler):
        printed = self.run_program(demangler, input="\n".join(symbols) + "\n").out.splitlines()
        self.assertEqual(len(printed), len(symbols))
        patterns = sorted(set(printed))
        last, first = self.last_matches(patterns), self.last_matches(patterns[::-1])
        missed, shared = [], 0
        for symbol, name in zip(symbols, printed):
            if first.get(symbol) == name and last.get(symbol) == name:
                continue
            chosen = self.bounds("ptx-fix", "-k", name, "all.ptx", status=None)
            if symbol in chosen:
                shared += 1
            else:
                self.assertEqual(list(chosen), [], f"{name} selects only wrong kernels")
                missed.append(name)
        mangled = sum(symbol == name and symbol.startswith("_Z") for symbol, name in zip(symbols, printed))
        print(f"{library}, {demangler}: {len(symbols) - len(missed)} of {len(symbols)} selected by their own name, "
              f"{shared} also by another's; {mangled} were left mangled")
        self.assertLessEqual(len(missed), 0.02 * len(symbols), missed[:3])
        self.assertLessEqual(shared, 0.02 * len(symbols))

    def check(self, program, path):
        symbols = sorted({kernel["symbol"] for kernel in self.kernels(program, path)})
        self.assertGreater(len(symbols), 50)
        self.write("all.ptx", module(*symbols))
        for demangler in "c++filt", "llvm-cxxfilt-22", "cu++filt":
            with self.subTest(demangler):
                self.compare(path.name, symbols, demangler)

    def test_curand(self):
        self.check("ptx-fix", cuda_file("libcurand.so.10"))

    def test_rocrand(self):
        self.check("amdgpu-note-patch", system_library("librocrand.so.1"))

    @slow
    def test_cusparse(self):
        self.check("ptx-fix", cuda_file("libcusparse.so.12"))

    @slow
    def test_rocsparse(self):
        self.check("amdgpu-note-patch", system_library("librocsparse.so.0"))


main()
