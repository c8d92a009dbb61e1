"""The command lines on which two versions are compared. Each is a list of words and a dict of files to make."""
import itertools
import random

from support.harness import CASES, ptx

RULES = str(CASES / "rules/every-field.yaml")
FOR_BOTH = [
    "", "--check", "--check --json -Wall", "--list", "--list --json", "--strip all", "--strip all --force -v --json",
    "--rules RULES", "--rules RULES --check --json", "--rules RULES --list --json", "-k * --if-unset --rules RULES",
    "--list --resources --json", "--audit --rules RULES"]
OPTIONS = {
    "ptx-fix": FOR_BOTH + [
        "--launch-bounds 64,2", "--reqntid 8,4 --force", "--maxntid 512 --if-unset --maxnreg 40 -v",
        "--target sm_90 --reqnctapercluster 2", "--maxclusterrank 4 --minnctapersm 40 --clamp --arch sm_120"],
    "amdgpu-note-patch": FOR_BOTH + [
        "--reqd 8,2", "--reqd 1024 --force -v", "--sycl-order --workgroup-size-hint 4,32",
        "--max-flat-workgroup-size 64 --if-unset", "--list --resources --json --reqd 64"],
}
SOURCES = {".c", ".cl", ".cu", ".h", ".hip", ".md", ".py", ".sh", ".tsv"}


def over_cases():
    """Every request on every input, also the other program's."""
    inputs = [path for path in sorted(CASES.rglob("*")) if path.is_file() and path.suffix not in SOURCES]
    for path, program in itertools.product(inputs, OPTIONS):
        name = str(path.relative_to(CASES))
        for options in OPTIONS[program]:
            yield [program, *options.replace("RULES", "r.yaml").split(), name], {name: path, "r.yaml": RULES}
        if path.suffix == ".ll":
            yield ([program, "--from-ir", name, "k"], {name: path, "k": PLAIN[program]})


def over_traces():
    for path in sorted((CASES / "launches").iterdir()):
        if path.suffix not in SOURCES:
            name = str(path.relative_to(CASES))
            for options in [], ["--json"]:
                yield ["kernel-launches", *options, name], {name: path}


SIZES = ["32", "64", "256", "16,4", "8,8,2", "1024", "2048"]
CLUSTERS = ["2", "4", "2,2", "16"]
# For each key: its name, the values to try, and its spelling for NVIDIA and for AMD.
KEYS = [("max_threads", SIZES, "maxntid", "max_flat_workgroup_size"),
        ("required_threads", SIZES, "reqntid", "reqd_workgroup_size"),
        ("hint_threads", SIZES, None, "workgroup_size_hint"),
        ("min_blocks", ["1", "4", "40"], "minnctapersm", None),
        ("max_registers", ["8", "64", "255"], "maxnreg", None),
        ("max_cluster_blocks", ["2", "4", "16"], "maxclusterrank", None),
        ("required_cluster_blocks", CLUSTERS, "reqnctapercluster", "cluster_dims")]
IR_ATTRIBUTES = {"nvvm.maxntid": SIZES, "nvvm.reqntid": SIZES, "nvvm.minctasm": ["2"], "nvvm.cluster_dim": CLUSTERS,
                 "nvvm.maxclusterrank": ["4"], "sycl-max-work-group-size": SIZES}


def assembly(*entries):
    return (".amdgpu_metadata\n---\namdhsa.target: amdgcn-amd-amdhsa--gfx90a\namdhsa.kernels:\n  - .name: k\n"
            + "".join(f"    {entry}\n" for entry in entries) + "...\n.end_amdgpu_metadata\n")


PLAIN = {"ptx-fix": ptx().encode(), "amdgpu-note-patch": assembly(".max_flat_workgroup_size: 1024").encode()}


def some(chance, share, items):
    return [item for item in items if chance.random() < share]


def random_kernel(chance, program):
    if program == "ptx-fix":
        lines = [f".{name} {chance.choice(values + ['0'])}"
                 for _, values, name, _ in some(chance, 0.25, KEYS) + some(chance, 0.02, KEYS) if name]
        return ptx(*lines, header=f".version 8.0\n.target {chance.choice(['sm_80', 'sm_90', 'sm_90'])}\n")
    flat = chance.choice(["64", "256", "256", "1024", "1024", "1024", "\\flat"])
    return assembly(f".max_flat_workgroup_size: {flat}",
                    *(f".{name}: [{chance.choice(values + ['', '0,0,0', 'SIZE'])}]"
                      for _, values, _, name in some(chance, 0.3, KEYS[1:]) if name))


def random_rule(chance):
    fields = [f'{name}: "{chance.choice(values)}"' for name, values, _, _ in some(chance, 0.2, KEYS)]
    fields += [f"strip: {chance.choice(KEYS)[0]}"] * (chance.random() < 0.2 or not fields)
    return ", ".join(fields + some(chance, 0.3, ["if_unset: true"]))


def over_random_requests(count):
    """What the policy makes of declarations, options, rules and IR together."""
    chance = random.Random(1)
    for _ in range(count):
        program = chance.choice(list(OPTIONS))
        files = {"k": random_kernel(chance, program)}
        words = [program, "-v", *some(chance, 0.25, ["--force", "--if-unset", "-Wall"])]
        for key, values, nvidia, amd in some(chance, 0.15, KEYS):
            name = nvidia if program == "ptx-fix" else amd
            if name and name != "cluster_dims":
                option = "--" + name.replace("_", "-")
                words += [option, chance.choice(values)] if chance.random() < 0.8 else ["--strip", key]
        if program == "ptx-fix":
            words += some(chance, 0.2, ["--clamp", "--arch=sm_120", "--arch=sm_90"])
        if chance.random() < 0.5:
            files["r.yaml"] = f"rules: [{{kernel: '*', {random_rule(chance)}}}, {{kernel: k, {random_rule(chance)}}}]"
            words += ["--rules", "r.yaml"]
        for name in some(chance, 0.2, ["a.ll", "b.ll"]):
            attributes = [f'"{key}"="{chance.choice(IR_ATTRIBUTES[key])}"' for key in some(chance, 0.25, IR_ATTRIBUTES)]
            files[name] = f"define ptx_kernel void @k() {' '.join(attributes)} {{\n  ret void\n}}\n"
            words += ["--from-ir", name]
        yield words + ["k"], {name: text.encode() for name, text in files.items()}
