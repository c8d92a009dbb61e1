/* Static archives, with GNU or BSD member names. */
#include "format/container/archive.h"
#include "base/text.h"

enum { NAME_WIDTH = 16, SIZE_FIELD = 48, SIZE_WIDTH = 10, MEMBER_HEADER = 60, LONGEST_NAME = 4096 };

static bool is_index(struct slice name)
{
    return slice_is(name, "/") || slice_is(name, "/SYM64/") || slice_starts(name, "__.SYMDEF");
}

static void resolve_name(struct member *member, struct slice long_names)
{
    uint64_t number = 0;

    if (slice_starts(member->name, "#1/") &&
        lbi_text_digits(slice_from(member->name, 3), 10, &number) &&
        slice_cut(member->bytes, 0, number, &member->name)) {
        member->bytes = slice_from(member->bytes, member->name.length);
        member->name.length = slice_find(member->name, 0, 0);
    } else if (slice_starts(member->name, "/") &&
               lbi_text_digits(slice_from(member->name, 1), 10, &number) &&
               number < long_names.length) {
        member->name =
            slice_range(long_names, number, smaller(long_names.length, number + LONGEST_NAME));
        member->name.length = slice_find(member->name, 0, '\n');
    }
}

bool lbi_archive_walk(struct container *container, size_t start, size_t *end)
{
    struct slice long_names = slice_of("");

    *end = container->bytes.length;
    for (size_t at = start + strlen(ARCHIVE_MAGIC); at < container->bytes.length;) {
        struct member member = {.stored_at = container->bytes.data + at};
        struct slice header;
        uint64_t size = 0;
        if (!slice_cut(container->bytes, at, MEMBER_HEADER, &header) ||
            !slice_ends(header, "`\n") ||
            !lbi_text_digits(
                lbi_text_trim(slice_range(header, SIZE_FIELD, SIZE_FIELD + SIZE_WIDTH)), 10, &size))
            return container_fail(container, at, "an archive member's header is damaged");
        if (!slice_cut(container->bytes, at + MEMBER_HEADER, size, &member.bytes))
            return container_fail(
                container, at,
                "an archive member of %" PRIu64 " bytes ends past the end of the file", size);
        at += MEMBER_HEADER + round_up(size, 2);
        member.name = lbi_text_trim(slice_range(header, 0, NAME_WIDTH));
        resolve_name(&member, long_names);
        if (slice_is(member.name, "//")) {
            long_names = member.bytes;
        } else if (!is_index(member.name)) {
            member.name.length -= slice_ends(member.name, "/");
            if (!container->visit(container, &member))
                return false;
        }
    }
    return true;
}
