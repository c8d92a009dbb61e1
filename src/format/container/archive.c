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
 *     /          the index of symbols; so are /SYM64/ and BSD's __.SYMDEF */
#include "format/container/archive.h"

#include "base/text.h"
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
    if (!slice_starts(name, prefix))
        return false;
    return lbi_text_digits(slice_from(name, strlen(prefix)), 10, number);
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

bool lbi_archive_walk(struct container *container, size_t start, size_t *end)
{
    struct slice name_table = slice_of("");
    size_t at = start + strlen(ARCHIVE_MAGIC);

    *end = container->bytes.length;
    while (at < container->bytes.length) {
        struct member member;
        if (!read_member(container, at, &member))
            return false;
        at += sizeof(struct member_header) + round_up(member.bytes.length, 2);
        resolve_long_name(&member, name_table);
        if (slice_is(member.name, GNU_NAME_TABLE)) {
            name_table = member.bytes;
            continue;
        }
        if (is_symbol_index(member.name))
            continue;
        if (slice_ends(member.name, "/"))
            member.name.length--;
        if (!container->visit(container, &member))
            return false;
    }
    return true;
}
