/* The headers of an ELF file in memory, read with libelf. Nothing here writes:
 * libelf would move sections and drop the bytes between them. */
#ifndef LB_FORMAT_ELF_OBJECT_H
#define LB_FORMAT_ELF_OBJECT_H

#include <elf.h>

#include "base/buf.h"

enum { MACHINE_CUDA = 190, MACHINE_AMDGPU = 224 };

struct object {
    struct lb_ctx *ctx;
    struct lb_location file;
    struct slice image;
    Elf64_Ehdr header;
    Elf64_Shdr *sections;
    Elf64_Phdr *segments;
    size_t section_count, segment_count;
    size_t names_section;
    uint64_t bytes_taken;
};

struct symbol {
    struct slice name;
    uint8_t type, other;
    uint16_t section;
};

/* Whether the section takes room in the file. */
static inline bool section_has_bytes(const Elf64_Shdr *section)
{
    return section->sh_type != SHT_NOBITS && section->sh_type != SHT_NULL && section->sh_size > 0;
}

/* Close the object whether or not this succeeds. */
bool lbi_object_open(struct object *object, struct lb_ctx *ctx, struct lb_location file,
                     struct slice image);
void lbi_object_close(struct object *object);
/* Reports an object that is not 64-bit and little-endian, as all GPU code is. */
bool lbi_object_require_gpu_class(const struct object *object);

/* Empty if the section has no bytes in the file, or lies outside it. */
struct slice lbi_object_section(const struct object *object, size_t index);
/* For a section that is about to be parsed. Reports one outside the file, and sections
 * that between them are larger than the file: those could make the work quadratic. */
bool lbi_object_take_section(struct object *object, size_t index, struct slice *bytes);
struct slice lbi_object_section_name(const struct object *object, size_t index);
/* 0 if there is none. */
size_t lbi_object_find_section(const struct object *object, uint32_t type);

size_t lbi_object_symbol_count(const struct object *object, size_t table);
struct symbol lbi_object_symbol(const struct object *object, size_t table, size_t index);
/* Looks in both symbol tables for a label with a value from `first` to `last`: in `section`, or
 * with 0 in any that is loaded. A section's own symbol is no label. */
bool lbi_object_find_label(const struct object *object, size_t section, uint64_t first,
                           uint64_t last, struct symbol *label);

#endif
