"""A script in the place of ptxas, and inputs for it."""
import re
import struct

from support.harness import Case, native_only, ptx

# A model of ptxas for sm_90. A kernel wants as many registers as a comment in its body says, or 72. With no
# .minnctapersm it takes at most as many as "settles" says. Each register that it is denied costs 4 bytes each way.
MODEL = r"""echo "$*" >> runs
exec awk '
function figure(word) { return match($0, word " [0-9]+") ? substr($0, RSTART + length(word) + 1) + 0 : 0 }
/\.entry/ { name = $0; sub(/.*\.entry /, "", name); sub(/\(.*/, "", name); threads = blocks = 0; wants = 72; settles = 255 }
/\.(max|req)ntid/ { threads = figure("ntid") }
/\.minnctapersm/ { blocks = figure("minnctapersm") }
/wants/ { wants = figure("wants") }
/settles/ { settles = figure("settles") }
/^}/ && name {
    cap = threads ? int(65536 / threads / (blocks ? blocks : 1) / 8) * 8 : 255
    if (!blocks && settles < cap) cap = settles
    used = wants < cap ? wants : cap
    print "ptxas info : Compiling entry function \047" name "\047 for \047sm_90\047"
    print "  0 bytes stack frame, " 4 * (wants - used) " bytes spill stores, " 4 * (wants - used) " bytes spill loads"
    print "ptxas info : Used " used " registers, used 0 barriers"
    name = ""
}'
"""
CANNOT_LAUNCH = "ret; // wants 200"


def kernel(name, *directives, body=CANNOT_LAUNCH):
    return ptx(*directives, name=name, header="", body=body)


def fatbin(*entries):
    """Each entry is the text of a module and its ptxas options."""
    body = b""
    for text, options in entries:
        arch = int(re.search(r"\.target sm_(\d+)", text)[1])
        text, options = text.encode() + b"\0", options.encode()
        header = struct.pack("<HHIQIIHHI32xII", 1, 0x101, 72 + len(options), len(text), 0, 64, 0, 8, arch, 72, len(options))
        body += header + options + text
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(body)) + body


@native_only
class Modelled(Case):
    def setUp(self):
        super().setUp()
        self.ptxas = self.script("ptxas", MODEL)

    def tune(self, text, *arguments, **checks):
        self.write("runs", "")
        return self.run_program("ptx-tune", "--ptxas", self.ptxas, "-j1", *arguments, self.write("input", text), **checks)

    def runs(self):
        return (self.dir / "runs").read_text().splitlines()

    def marks(self, text, *arguments, fields=("max_threads", "min_blocks"), **checks):
        rows = self.tune(text, "--json", *arguments, **checks).records("candidate")
        return {row["symbol"]: tuple(row[field] for field in fields) for row in rows if row["best"]}

    def launches(self, **kernels):
        rules = "".join(f"  - kernel: {name}\n    launches: [{shapes}]\n" for name, shapes in kernels.items())
        return "--rules", self.write("launches.yaml", "rules:\n" + rules)
