#include "format/elf/object.h"

#include <errno.h>
#include <stdlib.h>

#include "base/limit.h"
#include "format/elf/field.h"

bool lbi_object_is_for_machine(struct slice bytes, uint16_t machine)
{
    /* A 32-bit file has the field in the same place. */
    return slice_starts(bytes, ELFMAG) && FIELD_READ(bytes, Elf64_Ehdr, e_machine) == machine;
}

/* libelf's error numbers are private, so a failed allocation is told by errno. */
static bool fail_to_read_headers(const struct object *object)
{
    if (errno == ENOMEM)
        return lbi_diag_no_memory(object->ctx);
    const char *cause = elf_errmsg(0);
    return diag_fail(object->ctx, DIAG_MALFORMED, at_offset(object->file, 0),
                     "cannot read the ELF headers: %s", cause ? cause : "they are cut short");
}

/* A table of headers, as the ELF header declares it. */
struct declared_table {
    const char *name;
    Elf_Type type;
    uint64_t offset, count, entry_size;
};

/* libelf takes a table that leaves the file for an empty or a shorter one, and reports nothing. */
static bool check_table(const struct object *object, struct declared_table table)
{
    if (table.count == 0)
        return true;
    if (table.entry_size != gelf_fsize(object->elf, table.type, 1, EV_CURRENT))
        return diag_fail(object->ctx, DIAG_MALFORMED, at_offset(object->file, 0),
                         "the %s headers have the wrong entry size, %" PRIu64, table.name,
                         table.entry_size);
    if (table.offset == 0 ||
        !slice_holds(object->image, table.offset, table.count * table.entry_size))
        return diag_fail(
            object->ctx, DIAG_MALFORMED, at_offset(object->file, table.offset),
            "the %s header table does not lie within the file's %zu bytes; was the file cut short?",
            table.name, object->image.length);
    return true;
}

static bool check_tables(const struct object *object)
{
    const Elf64_Ehdr *header = &object->header;
    struct declared_table sections = {"section", ELF_T_SHDR, header->e_shoff, header->e_shnum,
                                      header->e_shentsize};
    const struct declared_table segments = {"program", ELF_T_PHDR, header->e_phoff, header->e_phnum,
                                            header->e_phentsize};

    /* A count too large for e_shnum is stored in the first entry, so that one has to exist. */
    if (sections.offset != 0 && sections.count == 0)
        sections.count = 1;
    if (!check_table(object, sections))
        return false;
    return check_table(object, segments);
}

static bool read_section_headers(struct object *object)
{
    if (object->header.e_shoff != 0) {
        if (elf_getshdrnum(object->elf, &object->section_count) != 0)
            return fail_to_read_headers(object);
        if (elf_getshdrstrndx(object->elf, &object->names_section) != 0)
            return fail_to_read_headers(object);
    }
    object->sections = lbi_ctx_allocate(object->ctx, object->section_count, sizeof(Elf64_Shdr));
    if (!object->sections)
        return false;
    for (size_t i = 0; i < object->section_count; i++)
        if (!gelf_getshdr(elf_getscn(object->elf, i), &object->sections[i]))
            return fail_to_read_headers(object);
    return true;
}

static bool read_program_headers(struct object *object)
{
    object->segment_count = object->header.e_phnum;
    object->segments = lbi_ctx_allocate(object->ctx, object->segment_count, sizeof(Elf64_Phdr));
    if (!object->segments)
        return false;
    for (size_t i = 0; i < object->segment_count; i++)
        if (!gelf_getphdr(object->elf, (int)i, &object->segments[i]))
            return fail_to_read_headers(object);
    return true;
}

bool lbi_object_open(struct object *object, struct lb_ctx *ctx, struct lb_location file,
                     struct slice image)
{
    *object = (struct object){.ctx = ctx, .file = file, .image = image};
    elf_version(EV_CURRENT);
    errno = 0;
    /* libelf does not write to an image that it only reads. */
    object->elf = elf_memory((char *)image.data, image.length);
    if (!gelf_getehdr(object->elf, &object->header))
        return fail_to_read_headers(object);
    if (!check_tables(object))
        return false;
    if (!read_section_headers(object))
        return false;
    return read_program_headers(object);
}

void lbi_object_close(struct object *object)
{
    elf_end(object->elf);
    free(object->sections);
    free(object->segments);
}

size_t lbi_object_find_section(const struct object *object, uint32_t type)
{
    for (size_t i = 1; i < object->section_count; i++)
        if (object->sections[i].sh_type == type)
            return i;
    return SHN_UNDEF;
}

size_t lbi_object_find_named(const struct object *object, const char *name)
{
    for (size_t i = 1; i < object->section_count; i++)
        if (slice_is(lbi_object_section_name(object, i), name))
            return i;
    return SHN_UNDEF;
}

struct slice lbi_object_section(const struct object *object, size_t index)
{
    struct slice bytes = slice_of("");

    if (index != SHN_UNDEF && index < object->section_count) {
        const struct range range = section_range(&object->sections[index]);
        slice_cut(object->image, range.offset, range.length, &bytes);
    }
    return bytes;
}

static bool fail_in_section(const struct object *object, size_t index, const char *fault)
{
    return diag_fail(object->ctx, DIAG_MALFORMED,
                     at_offset(object->file, object->sections[index].sh_offset), "section %zu %s",
                     index, fault);
}

static bool check_within_file(const struct object *object, size_t index)
{
    if (lbi_object_section(object, index).length != section_range(&object->sections[index]).length)
        return fail_in_section(object, index, "ends past the end of the file");
    return true;
}

bool lbi_object_take_section(struct object *object, size_t index, struct slice *bytes)
{
    *bytes = lbi_object_section(object, index);
    if (!check_within_file(object, index))
        return false;
    object->bytes_parsed += bytes->length;
    if (object->bytes_parsed > object->image.length)
        return fail_in_section(object, index, "overlaps others");
    return true;
}

static bool is_compressed(const Elf64_Shdr *section)
{
    return (section->sh_flags & SHF_COMPRESSED) != 0;
}

Elf_Data *lbi_object_section_data(const struct object *object, size_t index)
{
    const Elf64_Shdr *section = &object->sections[index];

    if (!check_within_file(object, index))
        return NULL;
    if (is_compressed(section)) {
        fail_in_section(object, index, "is compressed, which only debug sections may be");
        return NULL;
    }
    Elf_Data *data = elf_getdata(elf_getscn(object->elf, index), NULL);
    if (!data) {
        diag_report(object->ctx, AS_FATAL, DIAG_MALFORMED,
                    at_offset(object->file, section->sh_offset), "cannot read section %zu: %s",
                    index, elf_errmsg(-1));
        return NULL;
    }
    /* libelf copies a section that lies unaligned. If it cannot allocate the copy, it returns empty
     * data, and no error: convert_data in elfutils' libelf/elf_getdata.c. */
    if (!data->d_buf) {
        lbi_diag_no_memory(object->ctx);
        return NULL;
    }
    return data;
}

/* elf_strptr accepts other tables too, at a cost that the input controls: it unpacks a compressed
 * table, and for each string it searches a table that lacks the final NUL. */
static bool is_sound_string_table(const struct object *object, size_t table)
{
    const struct slice bytes = lbi_object_section(object, table);

    return bytes.length > 0 && bytes.data[bytes.length - 1] == '\0' &&
           object->sections[table].sh_type == SHT_STRTAB &&
           !is_compressed(&object->sections[table]);
}

bool lbi_object_check_strings(const struct object *object, size_t table)
{
    if (table == SHN_UNDEF || table >= object->section_count)
        return diag_fail(object->ctx, DIAG_MALFORMED, at_offset(object->file, 0),
                         "a string table is missing: there is no section %zu", table);
    if (!check_within_file(object, table))
        return false;
    if (!is_sound_string_table(object, table))
        return fail_in_section(object, table,
                               "should hold names, but is no plain string table that ends in NUL");
    return true;
}

struct slice lbi_object_string(const struct object *object, size_t table, size_t offset)
{
    /* Enough for a name to stay over the limit when a prefix or a suffix is taken off. */
    enum { MARGIN = 64 };

    if (!is_sound_string_table(object, table))
        return slice_of("");
    const char *text = elf_strptr(object->elf, table, offset);
    if (!text)
        return slice_of("");
    return slice_make(text, strnlen(text, LIMIT_NAME + MARGIN));
}

struct slice lbi_object_section_name(const struct object *object, size_t index)
{
    return lbi_object_string(object, object->names_section, object->sections[index].sh_name);
}
