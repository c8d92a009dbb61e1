"""Reads ELF headers, and builds inputs that no installed tool writes."""
import struct
import zlib
from types import SimpleNamespace

PT_LOAD, PT_NOTE, PT_PHDR, PT_GNU_STACK = 1, 4, 6, 0x6474E551
SHT_SYMTAB, SHT_NOTE, SHT_NOBITS, SHT_DYNSYM, SHF_ALLOC = 2, 7, 8, 11, 2
SEGMENT = "<IIQQQQQQ", "type flags offset address physical size memory align"
SECTION = "<IIQQQQIIQQ", "name type flags address offset size link info align entry"


def _table(image, kind, offset, count):
    rows = struct.iter_unpack(kind[0], image[offset:offset + count * struct.calcsize(kind[0])])
    return [SimpleNamespace(**dict(zip(kind[1].split(), row))) for row in rows]


def _pack(kind, rows):
    return b"".join(struct.pack(kind[0], *vars(row).values()) for row in rows)


def segments(image):
    return _table(image, SEGMENT, *struct.unpack_from("<Q16xH", image, 32))


def sections(image):
    return _table(image, SECTION, *struct.unpack_from("<Q12xH", image, 40))


def with_section(image, index, **fields):
    """Changes fields of one section header."""
    rows = sections(image)
    vars(rows[index]).update(fields)
    table, = struct.unpack_from("<Q", image, 40)
    return image[:table] + _pack(SECTION, rows) + image[table + 64 * len(rows):]


def with_flags(image, flags):
    """Replaces e_flags."""
    return image[:48] + struct.pack("<I", flags) + image[52:]


def find_section(image, kind):
    return [section.type for section in sections(image)].index(kind)


def note_section(image):
    return next(s for s in sections(image) if s.type == SHT_NOTE)


def metadata_of(image):
    start = note_section(image).offset
    return image[start + 20:][:struct.unpack_from("<I", image, start + 4)[0]]


def without_segments(image, *types):
    """Drops program headers. That leaves a gap between the table and the note."""
    old = segments(image)
    kept = [s for s in old if s.type not in types]
    for segment in kept:
        if segment.type == PT_PHDR:
            segment.size = segment.memory = 56 * len(kept)
    return (image[:56] + struct.pack("<H", len(kept)) + image[58:64]
            + _pack(SEGMENT, kept).ljust(56 * len(old), b"\0") + image[64 + 56 * len(old):])


def with_copied_notes(image):
    """Appends a copy of the note section, and points PT_NOTE at the copy."""
    section, rows = note_section(image), segments(image)
    padded = image + bytes(-len(image) % 4)
    next(row for row in rows if row.type == PT_NOTE).offset = len(padded)
    return (image[:64] + _pack(SEGMENT, rows) + padded[64 + 56 * len(rows):]
            + image[section.offset:section.offset + section.size])


def unusual_layouts(image):
    return {"no-pt-note": without_segments(image, PT_NOTE),
            "no-pt-note-or-stack": without_segments(image, PT_NOTE, PT_GNU_STACK),
            "trailing-bytes": image + b"signature"}


def relocatable(payload, owner=b"AMDGPU", kind=32):
    """An AMDGPU object that is nothing but one note."""
    name = owner + b"\0"
    note = (struct.pack("<III", len(name), len(payload), kind) + name + bytes(-len(name) % 4)
            + payload + bytes(-len(payload) % 4))
    table = 64 + len(note) + -len(note) % 8
    header = struct.pack("<4s5B7xHHIQQQIHHHHHH", b"\x7fELF", 2, 1, 1, 64, 3, 1, 224, 1, 0, 0, table,
                         0x3F, 64, 0, 0, 64, 2, 0)
    return ((header + note).ljust(table + 64, b"\0")
            + struct.pack(SECTION[0], 0, SHT_NOTE, SHF_ALLOC, 0, 64, len(note), 0, 0, 4, 0))


def pack(value):
    """MessagePack, with bytes passed through so that a test can write any encoding."""
    if isinstance(value, bytes):
        return value
    if isinstance(value, int):
        return bytes([value]) if value < 128 else b"\xce" + struct.pack(">I", value)
    if isinstance(value, str):
        text = value.encode("utf-8", "surrogateescape")
        if len(text) < 32:
            return bytes([0xA0 + len(text)]) + text
        return b"\xdb" + struct.pack(">I", len(text)) + text
    is_map = isinstance(value, dict)
    items = [x for pair in value.items() for x in pair] if is_map else value
    head = (bytes([(0x80 if is_map else 0x90) + len(value)]) if len(value) < 16
            else (b"\xdf" if is_map else b"\xdd") + struct.pack(">I", len(value)))
    return head + b"".join(map(pack, items))


def bundle(members):
    offset = 32 + sum(24 + len(name) for name in members)
    table = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(members))
    for name, data in members.items():
        table += struct.pack("<QQQ", offset, len(data), len(name)) + name.encode()
        offset += len(data)
    return table + b"".join(members.values())


def bundle_entries(image):
    """(id, offset, size) for each entry of a plain bundle."""
    entries, at = [], 32
    for _ in range(struct.unpack_from("<Q", image, 24)[0]):
        offset, size, length = struct.unpack_from("<QQQ", image, at)
        entries.append((image[at + 24:at + 24 + length].decode(), offset, size))
        at += 24 + length
    return entries


def fatbin_entries(image):
    """(header, payload) for each entry of a fatbin."""
    entries, at = [], 16
    while at < len(image):
        header_size, payload_size = struct.unpack_from("<IQ", image, at + 4)
        entries.append((image[at:at + header_size], image[at + header_size:][:payload_size]))
        at += header_size + payload_size
    return entries


def zlib_fatbin(plain):
    """A fatbin without compression, packed as old toolkits did it."""
    body = b""
    for header, payload in fatbin_entries(plain):
        header, stream = bytearray(header), zlib.compress(payload)
        stream += bytes(-len(stream) % 8)
        flags, = struct.unpack_from("<Q", header, 40)
        struct.pack_into("<Q", header, 8, len(stream))
        struct.pack_into("<Q", header, 40, flags | 0x1000)
        struct.pack_into("<Q", header, 56, len(payload))
        body += header + stream
    return plain[:8] + struct.pack("<Q", len(body)) + body


def _archive_member(name, data):
    return f"{name:48}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)


def archive(members):
    """With GNU's table for long names, and BSD's form for a name with a space."""
    names, body = "", b""
    for name, data in members.items():
        if " " in name:
            body += _archive_member(f"#1/{len(name)}", name.encode() + data)
        elif len(name) > 15:
            body += _archive_member(f"/{len(names)}", data)
            names += name + "/\n"
        else:
            body += _archive_member(name + "/", data)
    return b"!<arch>\n" + _archive_member("//", names.encode()) + body


def indexed_archive(index, members):
    """Each member defines one symbol. `index` is the name, and so the form, of the index."""
    word = struct.Struct((">" if index.startswith("/") else "<") + ("Q" if "64" in index else "I"))

    def table(offsets):
        if index.startswith("/"):
            return b"".join(map(word.pack, [len(offsets), *offsets])) + b"s\0" * len(offsets)
        pairs = [number for offset in offsets for number in (0, offset)]
        return b"".join(map(word.pack, [word.size * len(pairs), *pairs, 2])) + b"s\0"

    bodies = [_archive_member(f"m{n}.o/", data) for n, data in enumerate(members)]
    first = 68 + len(table([0] * len(members)))
    offsets = [first + sum(map(len, bodies[:n])) for n in range(len(bodies))]
    return b"!<arch>\n" + _archive_member(index, table(offsets)) + b"".join(bodies)


def tiny_object(name):
    """A code object with one kernel, and no code."""
    return relocatable(pack({"amdhsa.kernels": [{".name": name, ".symbol": name + ".kd", ".max_flat_workgroup_size": 256}]}))


def filled_bundle(code, length):
    """A bundle of exactly that length, whose last entry is the host's."""
    return bundle({"a": code, "host-x": b"\1" * (length - len(bundle({"a": code, "host-x": b""})))})


def offload(*images):
    """An LLVM offload binary, of version 2 if it has several images."""
    entries, body = b"", b""
    for image in images:
        entries += struct.pack("<HHIQQQQ", 0, 4, 0, 0, 0, 32 + 40 * len(images) + len(body), len(image))
        body += image + bytes(-len(image) % 8)
    version, count = (1, 40) if len(images) == 1 else (2, len(images))
    return b"\x10\xff\x10\xad" + struct.pack("<IQQQ", version, 32 + len(entries + body), 32, count) + entries + body


def named_section(image, name):
    """Its index, and its header."""
    rows = sections(image)
    names = rows[struct.unpack_from("<H", image, 62)[0]].offset
    return next((i, row) for i, row in enumerate(rows) if image.startswith(name.encode() + b"\0", names + row.name))


def with_images(library, first, second):
    """Replaces the two bundles of a library, which lie 4096 bytes apart."""
    _, section = named_section(library, ".hip_fatbin")
    images = first.ljust(4096, b"\0") + second.ljust(section.size - 4096, b"\0")
    assert len(images) == section.size
    return library[:section.offset] + images + library[section.offset + section.size:]


def bitcode_block(kind, code, text):
    """A block of LLVM bitcode with one record, whose operands are the characters of the text."""
    fields = [(3, 5), (code, 6), *((x, 6) for c in [len(text), *text.encode()] for x in (c & 31 | 32, c >> 5)), (0, 5)]
    bits = sum(value << sum(width for _, width in fields[:i]) for i, (value, _) in enumerate(fields))
    words = (sum(width for _, width in fields) + 31) // 32
    return struct.pack("<2I", 1 | kind << 2 | 5 << 10, words) + bits.to_bytes(4 * words, "little")


def host_bitcode(symbols=""):
    """Enough of it to tell its kind. The symbols lie in its table of strings."""
    name = symbols.encode() + bytes(-len(symbols) % 4)
    strings = struct.pack("<2I", 1 | 23 << 2 | 3 << 10, len(name) // 4) + name
    return b"BC\xc0\xde" + bitcode_block(8, 2, "x86_64-pc-linux-gnu") + strings


def wrapped_bitcode(bitcode):
    return struct.pack("<5I", 0x0B17C0DE, 0, 20, len(bitcode), 7) + bitcode + bytes(12)
