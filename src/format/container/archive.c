/* Static archives. After ARCHIVE_MAGIC come the members, each a header and then its bytes, padded
 * to an even length. So a member may lie at any even address. The header is text, padded with
 * spaces; it is struct ar_hdr of the C library's <ar.h>.
 *
 * The name field takes these forms:
 *
 *     name/      GNU; BSD leaves the slash out
 *     //         GNU's table of long names, each ended by "/\n"
 *     /123       the long name at that offset in the table
 *     #1/20      BSD's long name: the first 20 bytes of the member, padded with NULs
 *     /          the index of symbols; so are /SYM64/ and BSD's __.SYMDEF
 *
 * The index gives, for each symbol, the offset of the header of the member that defines it. An edit
 * changes no symbol, so only those offsets follow. The forms are those that Archive::Symbol reads
 * in LLVM's llvm/lib/Object/Archive.cpp:
 *
 *     /, /SYM64/                 a count, then the offsets; big-endian, of 4 or 8 bytes
 *     __.SYMDEF, __.SYMDEF_64    a size in bytes, then pairs of name and offset; little-endian */
#include "base/text.h"
#include "format/container/container.h"
#include "format/elf/field.h"

struct member_header {
    char name[16];       /*  0 */
    char date[12];       /* 16 */
    char uid[6], gid[6]; /* 28, 34 */
    char mode[8];        /* 40 */
    char size[10];       /* 48: in decimal, without the header and the padding */
    char terminator[2];  /* 58: HEADER_TERMINATOR */
};

#define HEADER_TERMINATOR "`\n"
#define BSD_LONG_NAME "#1/"
#define GNU_LONG_NAME "/"
#define GNU_NAME_TABLE "//"

/* Bounds the search for the end of a long name. */
enum { LONGEST_NAME = 4096 };

static bool is_symbol_index(struct slice name)
{
    return slice_is(name, "/") || slice_is(name, "/SYM64/") || slice_starts(name, "__.SYMDEF");
}

/* Whether `name` is `prefix` and then a number. */
static bool is_numbered(struct slice name, const char *prefix, uint64_t *number)
{
    return slice_take_prefix(&name, prefix) && lbi_text_digits(name, 10, number);
}

/* A reference that leads nowhere stays as the name. */
static void resolve_long_name(struct member *member, struct slice name_table)
{
    uint64_t number = 0;

    if (is_numbered(member->name, BSD_LONG_NAME, &number) && number <= member->bytes.length) {
        const struct slice padded = slice_range(member->bytes, 0, number);
        member->name = slice_range(padded, 0, slice_find(padded, 0, '\0'));
        member->bytes = slice_from(member->bytes, number);
    } else if (is_numbered(member->name, GNU_LONG_NAME, &number) && number < name_table.length) {
        const struct slice rest =
            slice_range(name_table, number, smaller(name_table.length, number + LONGEST_NAME));
        member->name = slice_range(rest, 0, slice_find(rest, 0, '\n'));
    }
}

/* The member whose header is at `start`, with the name as the header has it. */
static bool read_member(const struct container *container, size_t start, struct member *member)
{
    const struct slice rest = slice_from(container->bytes, start);
    const struct slice size_text = lbi_text_trim(FIELD_BYTES(rest, struct member_header, size));
    uint64_t size = 0;

    if (!slice_is(FIELD_BYTES(rest, struct member_header, terminator), HEADER_TERMINATOR) ||
        !lbi_text_digits(size_text, 10, &size))
        return container_fail(container, start, "an archive member's header is damaged");
    *member = (struct member){.name = lbi_text_trim(FIELD_BYTES(rest, struct member_header, name)),
                              .stored_at = rest.data,
                              .is_file = true};
    if (!slice_cut(rest, sizeof(struct member_header), size, &member->bytes))
        return container_fail(
            container, start,
            "an archive member of %" PRIu64 " bytes ends past the end of the file", size);
    return true;
}

/* A member whose header lies behind `from` moves by `distance`, which may wrap. */
struct shift {
    uint64_t from, distance;
};

struct archive {
    struct container *container;
    struct splice edits; /* of the current member */
    struct buf shifts;   /* struct shift, in order; each distance includes those before it */
    uint64_t distance;
    struct member index;
    size_t index_count;
};

static bool refuse(const struct archive *archive, size_t offset, const char *cause)
{
    const struct container *container = archive->container;

    return diag_fail(container->ctx, DIAG_UNSUPPORTED, at_offset(container->file, offset),
                     "cannot resize a member of this archive: %s; take the member out with ar x, "
                     "edit it, and put it back with ar rs",
                     cause);
}

static bool replace_member(struct archive *archive, size_t header, const struct member *member)
{
    const struct container *container = archive->container;
    const size_t start = (size_t)(member->bytes.data - container->bytes.data);
    const size_t end = start + member->bytes.length;
    const uint64_t old_size = end - header - sizeof(struct member_header);
    const uint64_t new_size = old_size + lbi_splice_growth(&archive->edits, 0);
    const size_t field = header + offsetof(struct member_header, size);

    lbi_splice_nest(container->splice, start, end, &archive->edits, member->bytes);
    if (new_size == old_size)
        return true;
    if (new_size > UINT64_C(9999999999))
        return refuse(archive, header, "its size would not fit its header");
    lbi_buf_printf(lbi_splice_replace(container->splice, field,
                                      field + FIELD_WIDTH(struct member_header, size)),
                   "%-10" PRIu64, new_size);
    lbi_buf_append(lbi_splice_replace(container->splice, end,
                                      smaller(end + old_size % 2, container->bytes.length)),
                   "\n", new_size % 2);
    archive->distance += round_up(new_size, 2) - round_up(old_size, 2);
    const struct shift shift = {header, archive->distance};
    return lbi_buf_append(&archive->shifts, &shift, sizeof shift);
}

static uint64_t shifted(const struct archive *archive, uint64_t offset)
{
    const struct shift *shifts = BUF_ITEMS(archive->shifts, struct shift);
    size_t low = 0;
    size_t high = BUF_COUNT(archive->shifts, struct shift);

    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (shifts[middle].from < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? offset + shifts[low - 1].distance : offset;
}

static uint64_t swap_bytes(uint64_t value, size_t width)
{
    uint64_t swapped = 0;

    for (size_t i = 0; i < width; i++)
        swapped = swapped << 8 | (uint8_t)(value >> (8 * i));
    return swapped;
}

static bool update_index(const struct archive *archive)
{
    const struct container *container = archive->container;
    const struct slice index = archive->index.bytes;
    const size_t start = (size_t)(index.data - container->bytes.data);
    const bool is_gnu = slice_starts(archive->index.name, "/");
    const size_t width = lbi_text_contains(archive->index.name, "64") ? 8 : 4;
    const size_t step = is_gnu ? width : 2 * width;
    const uint64_t first = slice_le(index, 0, width);
    const uint64_t count = is_gnu ? swap_bytes(first, width) : first / step;

    if (archive->index_count > 1)
        return refuse(archive, start, "it has several indexes of symbols");
    if (count > slice_from(index, width).length / step)
        return refuse(archive, start, "its index of symbols is damaged");
    struct buf *out = lbi_splice_replace(container->splice, start, start + index.length);
    const size_t copy = out->length;
    if (!lbi_buf_append_slice(out, index))
        return false;
    for (size_t at = step; at <= count * step; at += step) {
        const uint64_t stored = slice_le(index, at, width);
        const uint64_t offset = shifted(archive, is_gnu ? swap_bytes(stored, width) : stored);
        if (width == 4 && offset > UINT32_MAX)
            return refuse(archive, start, "its index of symbols cannot reach past 4 GiB");
        store_le(out->data + copy + at, is_gnu ? swap_bytes(offset, width) : offset, width);
    }
    return true;
}

static bool visit_members(struct archive *archive, size_t at)
{
    struct container *container = archive->container;
    struct slice name_table = slice_of("");

    while (at < container->bytes.length) {
        const size_t header = at;
        struct member member;
        if (!read_member(container, header, &member))
            return false;
        at += sizeof(struct member_header) + round_up(member.bytes.length, 2);
        resolve_long_name(&member, name_table);
        if (slice_is(member.name, GNU_NAME_TABLE)) {
            name_table = member.bytes;
            continue;
        }
        if (is_symbol_index(member.name)) {
            archive->index = member;
            archive->index_count++;
            continue;
        }
        slice_take_suffix(&member.name, "/");
        member.edits = container->splice ? &archive->edits : NULL;
        if (!container->visit(container, &member))
            return false;
        if (!splice_is_empty(&archive->edits) && !replace_member(archive, header, &member))
            return false;
    }
    return true;
}

bool lbi_archive_walk(struct container *container, size_t start, size_t *end)
{
    struct archive archive = {.container = container,
                              .edits = lbi_splice_new(container->ctx, container->file),
                              .shifts = buf_new(container->ctx)};
    bool ok = visit_members(&archive, start + strlen(ARCHIVE_MAGIC));

    *end = container->bytes.length;
    if (ok && archive.shifts.length > 0 && archive.index_count > 0)
        ok = update_index(&archive);
    lbi_splice_free(&archive.edits);
    lbi_buf_free(&archive.shifts);
    return ok;
}
