"""seeds.py DIRECTORY: fills DIRECTORY/TARGET with the fuzzers' first inputs."""
import gzip
import pathlib
import struct
import sys

TESTS = pathlib.Path(__file__).resolve().parent.parent
sys.path.insert(0, str(TESTS))
from support import cubin, layouts  # noqa: E402

SEEDS = {
    "ptx": ["ptx/*.ptx"],
    "object": ["amdgpu/*.o", "amdgpu/*.hsaco"],
    "assembly": ["handwritten/*.s"],
    "rules": ["rules/*.yaml"],
    "baseline": ["stored/baseline.json"],
    "ir": ["ir/*.ll"],
    "ir_writer": ["ir/*.ll", "examples/*.ll", "faults/*.ll"],
    "bundle": ["containers/samples/plain.hipfb"],
    "compressed": ["containers/samples/ccob*"],
    "cubin": ["containers/samples/*.cubin", "figures/*.cubin"],
    "spill_lines": ["lines/*.cubin"],
    "amdgpu_figures": ["amdgpu/*.hsaco"],
    "fatbin": ["containers/samples/*.fatbin"],
    "fatbin_writer": ["containers/samples/*.fatbin"],
    "offload": ["containers/samples/*.offload"],
    "host": ["containers/samples/*.o", "containers/samples/libhip-ccob.so"],
    "kineto": ["launches/*.json"],
    "gzip": ["launches/*.gz"],
    "nsys_csv": ["launches/nsys*.csv"],
    "ncu_csv": ["launches/ncu*.csv"],
    "rocprof_csv": ["launches/roc*.csv"],
    "nsys_sqlite": ["launches/*.sqlite"],
    "rocpd": ["launches/*.db"],
}


def seeds():
    def case(name):
        return (TESTS / "cases" / name).read_bytes()

    for target, patterns in SEEDS.items():
        for pattern in patterns:
            for path in sorted((TESTS / "cases").glob(pattern)):
                if path.stat().st_size <= 32768:
                    yield target, path.read_bytes()
    # These, and the finds, have their target's name up to the first '-'.
    for path in sorted([*TESTS.glob("fuzz/seeds/*"), *TESTS.glob("fuzz/finds/*")]):
        target, content = path.name.split("-")[0], path.read_bytes()
        for seed in content.splitlines() if target == "names" else [content]:
            yield target, seed
    # A short table leaves more of the mutations for what matters.
    for target, name in ("nsys_csv", "nsys-gpu-trace"), ("ncu_csv", "ncu-raw"), ("rocprof_csv", "rocprofv3"):
        rows = b"".join(case(f"launches/{name}.csv").splitlines(keepends=True)[:4])
        yield target, rows
        yield "gzip", gzip.compress(rows, mtime=0)
    for name in ("v3.o", "reqd-2.hsaco", "printf.hsaco", "cluster.hsaco"):
        yield "msgpack", layouts.metadata_of(case("amdgpu/" + name))
    for name in ("v2.s", "v3.s"):
        text = case("amdgpu/" + name)
        yield "assembly", text[text.rindex(b"\t.amd"):]
    small = case("amdgpu/reqd-1.hsaco")
    for image in layouts.unusual_layouts(small).values():
        yield "object", image
    yield "object", case("stored/note-moved-with-record.hsaco")
    fatbin = case("containers/samples/plain.fatbin")
    header, size = struct.unpack_from("<IQ", fatbin, 20)
    yield "cubin", fatbin[16 + header:16 + header + size]
    packed, library = layouts.zlib_fatbin(fatbin), case("containers/samples/libhip-ccob.so")
    yield "fatbin_writer", packed + case("containers/samples/ptx-only.fatbin") + packed
    # In a linked file an image has only so much room, here the 4096 bytes of the bundle that it replaces.
    bundle = library.index(b"CCOB")
    yield "fatbin_writer", library[:bundle] + packed.ljust(4096, b"\0") + library[bundle + 4096:]
    table, = (part for name, *_, part in cubin.read_sections(case("lines/lines.cubin")) if name == ".debug_line")
    yield "line_table", table
    yield "line_table", table * 2
    host = case("containers/samples/hip-rdc.o")
    bitcode = next(host[part.offset:][:part.size] for part in layouts.sections(host) if host.startswith(b"BC", part.offset))
    yield "bitcode", bitcode
    yield "bitcode", bitcode * 2
    yield "bitcode", layouts.wrapped_bitcode(bitcode)
    yield "bundle", layouts.bundle({"host-x86_64": b"", "a": small,
                                    "b": case("amdgpu/v3.o")})
    # Small members leave more of the mutations for their containers.
    fill, other = (layouts.tiny_object(name) for name in ("fill", "other"))
    one, two = layouts.bundle({"a": fill, "b": other}), layouts.bundle({"a": other})
    binaries = layouts.offload(fill, other) + layouts.offload(other)
    for image in one + two, two + bytes(64) + one, binaries, layouts.bundle({"in": one}):
        yield "images_writer", image
    yield "images_writer", case("containers/samples/ccob-v3.hipfb") + two
    for name in "hip-ccob.o", "libhip-ccob.so", "offload-host.o":
        yield "host_writer", case("containers/samples/" + name)
    library = case("containers/samples/libhip-ccob.so")
    for first, second in (one, two), (layouts.filled_bundle(fill, 4096), two), (two, one):
        yield "host_writer", layouts.with_images(library, first, second)
    for index in "/", "/SYM64/", "__.SYMDEF":
        yield "archive_writer", layouts.indexed_archive(index, [fill, one, other])
    yield "archive_writer", layouts.indexed_archive("/", [case("containers/samples/hip-ccob.o"), other])
    yield "archive", layouts.archive({"a_member_with_a_long_name.o": small,
                                      "k.ptx": case("ptx/lex-crlf.ptx")})


for number, (target, data) in enumerate(seeds()):
    directory = pathlib.Path(sys.argv[1], target)
    directory.mkdir(parents=True, exist_ok=True)
    (directory / f"seed-{number}").write_bytes(data)
