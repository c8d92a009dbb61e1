/* An ELF file in memory: its headers, sections and strings. notes.h and symbols.h read on from
 * here. resize.h edits a code object's notes, and sections.h a host file's sections.
 *
 * libelf does all the reading and none of the writing: elf_update moves sections, and drops the
 * bytes between them. The image may lie at any address, as a member of an archive or a bundle does.
 * Every slice that is handed out points into the image, so it outlives the object. */
#ifndef LB_FORMAT_ELF_OBJECT_H
#define LB_FORMAT_ELF_OBJECT_H

#include <gelf.h>

#include "base/buf.h"
#include "format/elf/range.h"

/* Values of e_machine. */
enum { MACHINE_CUDA = 190, MACHINE_AMDGPU = 224 };

struct object {
    struct lb_ctx *ctx;
    struct lb_location file;
    struct slice image;
    Elf *elf;

    /* In the host's byte order, and widened to 64 bits. */
    Elf64_Ehdr header;
    Elf64_Shdr *sections;
    Elf64_Phdr *segments;
    size_t section_count, segment_count;

    size_t names_section;  /* the string table of the sections' names */
    uint64_t bytes_parsed; /* see lbi_object_take_section */
};

/* What an edit wants a section to hold. */
struct new_section {
    size_t index;
    struct buf bytes;
};

/* Whether `bytes` start like an ELF file for that little-endian machine. The rest may be missing.
 */
bool lbi_object_is_for_machine(struct slice bytes, uint16_t machine);

/* Close the object whether or not this succeeds. */
bool lbi_object_open(struct object *object, struct lb_ctx *ctx, struct lb_location file,
                     struct slice image);
void lbi_object_close(struct object *object);

/* The index of the first section of `type`, or SHN_UNDEF. */
size_t lbi_object_find_section(const struct object *object, uint32_t type);
/* The same, by its name. */
size_t lbi_object_find_named(const struct object *object, const char *name);
/* Empty if the section has no bytes in the file, or lies outside it. */
struct slice lbi_object_section(const struct object *object, size_t index);
/* The same, for a section that is about to be parsed. Reports one outside the file. Also reports
 * when the sections taken so far are together larger than the file: they overlap, and parsing the
 * same bytes again and again could make the work quadratic. */
bool lbi_object_take_section(struct object *object, size_t index, struct slice *bytes);
/* libelf's view of a section that has bytes. NULL after a reported failure. */
Elf_Data *lbi_object_section_data(const struct object *object, size_t index);

/* Reports a section that is no sound string table: an uncompressed SHT_STRTAB that ends in NUL. */
bool lbi_object_check_strings(const struct object *object, size_t table);
/* Empty if the table is not sound, or has no such offset. A string over LIMIT_NAME is cut a little
 * past that limit, so that its user refuses it. */
struct slice lbi_object_string(const struct object *object, size_t table, size_t offset);
struct slice lbi_object_section_name(const struct object *object, size_t index);

static inline bool section_has_bytes(const Elf64_Shdr *section)
{
    return section->sh_type != SHT_NOBITS && section->sh_type != SHT_NULL && section->sh_size > 0;
}

static inline bool section_is_allocated(const Elf64_Shdr *section)
{
    return (section->sh_flags & SHF_ALLOC) != 0;
}

/* These give places in the file. Those of the two header tables hold for 64-bit objects only. */
static inline struct range section_range(const Elf64_Shdr *section)
{
    return (struct range){section->sh_offset, section_has_bytes(section) ? section->sh_size : 0};
}

static inline struct range segment_range(const Elf64_Phdr *segment)
{
    return (struct range){segment->p_offset, segment->p_filesz};
}

static inline struct range section_table_range(const struct object *object)
{
    return (struct range){object->header.e_shoff, object->section_count * sizeof(Elf64_Shdr)};
}

static inline struct range program_table_range(const struct object *object)
{
    return (struct range){object->header.e_phoff, object->segment_count * sizeof(Elf64_Phdr)};
}

static inline uint64_t section_header_offset(const struct object *object, size_t index)
{
    return object->header.e_shoff + index * sizeof(Elf64_Shdr);
}

#endif
