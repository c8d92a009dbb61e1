#include "format/elf/object.h"

#include <errno.h>
#include <gelf.h>
#include <stdlib.h>

#include "base/limit.h"

static bool fail_in_libelf(const struct object *object)
{
    if (errno == ENOMEM)
        return lbi_diag_no_memory(object->ctx);
    const char *cause = elf_errmsg(0);
    return diag_fail(object->ctx, DIAG_MALFORMED, at_offset(object->file, 0),
                     "cannot read the ELF headers: %s", cause ? cause : "they are cut short");
}

/* libelf takes a table that leaves the file for an empty or a shorter one. */
static bool check_table(const struct object *object, const char *name, uint64_t offset,
                        uint64_t count, uint64_t entry, size_t wanted_entry)
{
    if (count > 0 && entry != wanted_entry)
        return diag_fail(object->ctx, DIAG_MALFORMED, at_offset(object->file, 0),
                         "the %s headers have the wrong entry size, %" PRIu64, name, entry);
    if (count > 0 && (offset == 0 || !slice_holds(object->image, offset, count * entry)))
        return diag_fail(
            object->ctx, DIAG_MALFORMED, at_offset(object->file, offset),
            "the %s header table does not lie within the file's %zu bytes; was the file cut short?",
            name, object->image.length);
    return true;
}

static bool read_headers(struct object *object, Elf *elf)
{
    Elf64_Ehdr *header = &object->header;

    if (!elf || !gelf_getehdr(elf, header))
        return fail_in_libelf(object);
    if (!check_table(object, "section", header->e_shoff,
                     larger(header->e_shnum, header->e_shoff != 0), header->e_shentsize,
                     gelf_fsize(elf, ELF_T_SHDR, 1, EV_CURRENT)) ||
        !check_table(object, "program", header->e_phoff, header->e_phnum, header->e_phentsize,
                     gelf_fsize(elf, ELF_T_PHDR, 1, EV_CURRENT)))
        return false;
    if (header->e_shoff != 0 && (elf_getshdrnum(elf, &object->section_count) != 0 ||
                                 elf_getshdrstrndx(elf, &object->names_section) != 0))
        return fail_in_libelf(object);
    object->segment_count = header->e_phnum;
    object->sections =
        lbi_ctx_allocate(object->ctx, object->section_count, sizeof *object->sections);
    object->segments =
        lbi_ctx_allocate(object->ctx, object->segment_count, sizeof *object->segments);
    if (!object->sections || !object->segments)
        return false;
    for (size_t i = 0; i < object->section_count; i++)
        if (!gelf_getshdr(elf_getscn(elf, i), &object->sections[i]))
            return fail_in_libelf(object);
    for (size_t i = 0; i < object->segment_count; i++)
        if (!gelf_getphdr(elf, (int)i, &object->segments[i]))
            return fail_in_libelf(object);
    return true;
}

bool lbi_object_open(struct object *object, struct lb_ctx *ctx, struct lb_location file,
                     struct slice image)
{
    *object = (struct object){.ctx = ctx, .file = file, .image = image};
    elf_version(EV_CURRENT);
    errno = 0;
    /* libelf does not write to an image that it only reads. */
    Elf *elf = elf_memory((char *)image.data, image.length);
    const bool ok = read_headers(object, elf);
    elf_end(elf);
    return ok;
}

void lbi_object_close(struct object *object)
{
    free(object->sections);
    free(object->segments);
}

bool lbi_object_require_gpu_class(const struct object *object)
{
    return (object->header.e_ident[EI_CLASS] == ELFCLASS64 &&
            object->header.e_ident[EI_DATA] == ELFDATA2LSB) ||
           diag_fail(object->ctx, DIAG_UNSUPPORTED, object->file,
                     "only 64-bit little-endian GPU code is supported");
}

struct slice lbi_object_section(const struct object *object, size_t index)
{
    struct slice bytes = slice_of("");
    if (index > 0 && index < object->section_count && section_has_bytes(&object->sections[index]))
        slice_cut(object->image, object->sections[index].sh_offset, object->sections[index].sh_size,
                  &bytes);
    return bytes;
}

bool lbi_object_take_section(struct object *object, size_t index, struct slice *bytes)
{
    const Elf64_Shdr *section = &object->sections[index];
    const struct lb_location at = at_offset(object->file, section->sh_offset);

    *bytes = lbi_object_section(object, index);
    if (section_has_bytes(section) && bytes->length != section->sh_size)
        return diag_fail(object->ctx, DIAG_MALFORMED, at,
                         "section %zu ends past the end of the file", index);
    object->bytes_taken += bytes->length;
    return object->bytes_taken <= object->image.length ||
           diag_fail(object->ctx, DIAG_MALFORMED, at, "section %zu overlaps others", index);
}

/* A name over the limit is cut just past it, where its user refuses it. */
static struct slice string_at(const struct object *object, size_t table, uint64_t offset)
{
    struct slice text = slice_from(lbi_object_section(object, table), (size_t)offset);
    text.length = (size_t)smaller(text.length, LIMIT_NAME + 64);
    return slice_range(text, 0, slice_find(text, 0, 0));
}

struct slice lbi_object_section_name(const struct object *object, size_t index)
{
    return string_at(object, object->names_section, object->sections[index].sh_name);
}

size_t lbi_object_find_section(const struct object *object, uint32_t type)
{
    for (size_t i = 1; i < object->section_count; i++)
        if (object->sections[i].sh_type == type)
            return i;
    return 0;
}

size_t lbi_object_symbol_count(const struct object *object, size_t table)
{
    return lbi_object_section(object, table).length / sizeof(Elf64_Sym);
}

struct symbol lbi_object_symbol(const struct object *object, size_t table, size_t index)
{
    const struct slice entry =
        slice_from(lbi_object_section(object, table), index * sizeof(Elf64_Sym));
    return (struct symbol){
        .name = string_at(object, object->sections[table].sh_link,
                          slice_le(entry, offsetof(Elf64_Sym, st_name), 4)),
        .type = ELF64_ST_TYPE(slice_at(entry, offsetof(Elf64_Sym, st_info))),
        .other = slice_at(entry, offsetof(Elf64_Sym, st_other)),
        .section = (uint16_t)slice_le(entry, offsetof(Elf64_Sym, st_shndx), 2),
    };
}

static bool is_label_in(const struct object *object, struct slice entry, size_t wanted)
{
    const uint64_t section = slice_le(entry, offsetof(Elf64_Sym, st_shndx), 2);

    if (ELF64_ST_TYPE(slice_at(entry, offsetof(Elf64_Sym, st_info))) == STT_SECTION ||
        section >= smaller(object->section_count, SHN_LORESERVE))
        return false;
    return wanted > 0 ? section == wanted : (object->sections[section].sh_flags & SHF_ALLOC) != 0;
}

bool lbi_object_find_label(const struct object *object, size_t section, uint64_t first,
                           uint64_t last, struct symbol *label)
{
    static const uint32_t types[] = {SHT_DYNSYM, SHT_SYMTAB};

    for (size_t t = 0; t < COUNT_OF(types); t++) {
        const size_t table = lbi_object_find_section(object, types[t]);
        const struct slice entries = lbi_object_section(object, table);
        for (size_t i = 0; i < entries.length / sizeof(Elf64_Sym); i++) {
            const struct slice entry = slice_from(entries, i * sizeof(Elf64_Sym));
            const uint64_t value = slice_le(entry, offsetof(Elf64_Sym, st_value), 8);
            if (value >= first && value <= last && is_label_in(object, entry, section)) {
                *label = lbi_object_symbol(object, table, i);
                return true;
            }
        }
    }
    return false;
}
