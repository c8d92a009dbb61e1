/* A function's list of spills has offsets in its code section, and .debug_line is DWARF 2 with a
 * sequence for each such section. Even in a linked cubin every sequence starts at 0, and only a
 * relocation says whose it is. So those are applied to a copy, as if each section lay at an address
 * of its own. nvlink keeps the sequence of a function that it drops, but not its relocation.
 *
 * NVIDIA does not document this. It was found by comparing cubins with what nvdisasm -g prints. */
#include "format/cubin/spill_lines.h"

#include "format/elf/field.h"

enum { RELOCATION_ADDRESS_64 = 2 }; /* cuobjdump's R_CUDA_64 */

static uint64_t address_in(size_t section, uint32_t offset)
{
    return (uint64_t)section << 32 | offset;
}

static bool fail_in_relocation(const struct object *elf, size_t section, size_t offset,
                               const char *cause)
{
    return diag_fail(elf->ctx, DIAG_MALFORMED,
                     at_offset(elf->file, elf->sections[section].sh_offset + offset),
                     "a relocation of the line table is damaged: it %s", cause);
}

static bool relocate(const struct functions *functions, size_t section, struct buf *copy)
{
    struct object *elf = functions->elf;
    const bool has_addends = elf->sections[section].sh_type == SHT_RELA;
    const size_t entry_size = has_addends ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    struct slice bytes;

    if (!lbi_object_take_section(elf, section, &bytes))
        return false;
    for (size_t at = 0; at < bytes.length; at += entry_size) {
        const struct slice entry = slice_from(bytes, at);
        const uint64_t place = FIELD_READ(entry, Elf64_Rel, r_offset);
        const uint64_t info = FIELD_READ(entry, Elf64_Rel, r_info);
        if (entry.length < entry_size)
            return fail_in_relocation(elf, section, at, "ends past its section");
        if (ELF64_R_TYPE(info) != RELOCATION_ADDRESS_64)
            continue;
        if (ELF64_R_SYM(info) >= functions->symbols->count)
            return fail_in_relocation(elf, section, at, "names a symbol that does not exist");
        if (!slice_holds(buf_slice(copy), place, sizeof(Elf64_Addr)))
            return fail_in_relocation(elf, section, at, "points outside the table");
        const Elf64_Sym symbol = lbi_symbols_get(functions->symbols, ELF64_R_SYM(info));
        const uint64_t addend = has_addends ? FIELD_READ(entry, Elf64_Rela, r_addend)
                                            : slice_le(buf_slice(copy), place, sizeof(Elf64_Addr));
        /* st_shndx has only 16 bits. */
        const size_t own_section = functions->by_symbol[ELF64_R_SYM(info)].code_section;
        store_le(copy->data + place,
                 address_in(own_section != SHN_UNDEF ? own_section : symbol.st_shndx,
                            (uint32_t)(symbol.st_value + addend)),
                 sizeof(Elf64_Addr));
    }
    return true;
}

static bool copy_relocated(const struct functions *functions, size_t section, struct buf *copy)
{
    struct object *elf = functions->elf;
    struct slice bytes;

    if (!lbi_object_take_section(elf, section, &bytes) || !lbi_buf_append_slice(copy, bytes))
        return false;
    for (size_t i = 1; i < elf->section_count; i++) {
        const Elf64_Shdr *header = &elf->sections[i];
        if ((header->sh_type != SHT_REL && header->sh_type != SHT_RELA) ||
            header->sh_info != section)
            continue;
        if (!relocate(functions, i, copy))
            return false;
    }
    return true;
}

/* Leaves the table empty if the cubin has none. */
static bool read_table(struct line_table *table, const struct functions *functions)
{
    const struct object *elf = functions->elf;
    const size_t section = lbi_object_find_named(elf, ".debug_line");
    struct buf copy = buf_new(elf->ctx);

    if (section == SHN_UNDEF || !section_has_bytes(&elf->sections[section]))
        return true;
    const bool ok = copy_relocated(functions, section, &copy) &&
                    lbi_line_table_read(table, elf->ctx, buf_slice(&copy),
                                        at_offset(elf->file, elf->sections[section].sh_offset));
    lbi_buf_free(&copy);
    return ok;
}

struct tally {
    struct buf lines; /* struct lb_spill_line; a line may be there more than once */
    bool has_spill_without_row;
};

static bool add_spills(struct tally *tally, const struct line_table *table,
                       const struct function *function)
{
    for (size_t i = 0; i < lbi_cubin_function_listed_spills(function); i++) {
        const struct line_row *row =
            lbi_line_table_find(table, address_in(function->code_section,
                                                  lbi_cubin_function_spill_offset(function, i)));
        if (!row || row->address < address_in(function->code_section, 0)) {
            tally->has_spill_without_row = true;
            continue;
        }
        const struct lb_spill_line line = {.file = row->file, .line = row->line, .spills = 1};
        if (line.line > 0 && !lbi_buf_append(&tally->lines, &line, sizeof line))
            return false;
    }
    return true;
}

static int compare_places(const void *left, const void *right)
{
    const struct lb_spill_line *a = left;
    const struct lb_spill_line *b = right;

    return a->file == b->file ? compare_numbers(a->line, b->line) : strcmp(a->file, b->file);
}

/* A line goes behind those with as many spills. */
static void rank(struct lb_stack_use *use, struct lb_spill_line line)
{
    size_t place = use->line_count;

    for (; place > 0 && use->lines[place - 1].spills < line.spills; place--)
        if (place < LB_MOST_SPILL_LINES)
            use->lines[place] = use->lines[place - 1];
    if (place < LB_MOST_SPILL_LINES)
        use->lines[place] = line;
    if (use->line_count < LB_MOST_SPILL_LINES)
        use->line_count++;
}

static void rank_all(struct lb_stack_use *use, struct buf *spills)
{
    const struct lb_spill_line *lines = BUF_ITEMS(*spills, struct lb_spill_line);
    const size_t count = BUF_COUNT(*spills, struct lb_spill_line);

    lbi_buf_sort(spills, sizeof *lines, compare_places);
    for (size_t i = 0; i < count;) {
        struct lb_spill_line line = lines[i];
        for (i++; i < count && compare_places(&line, &lines[i]) == 0; i++)
            line.spills++;
        rank(use, line);
    }
}

static bool tally_kernel(struct tally *tally, const struct line_table *table,
                         const struct figures *figures)
{
    if (!add_spills(tally, table, figures->kernel))
        return false;
    for (size_t i = 0; i < figures->callees.count; i++) {
        const struct function *callee = &figures->functions.by_symbol[figures->callees.symbols[i]];
        if (is_device_function(callee) && !add_spills(tally, table, callee))
            return false;
    }
    return true;
}

bool lbi_cubin_spill_lines_find(struct spill_lines *lines, const struct figures *figures,
                                struct lb_stack_use *use)
{
    struct tally tally = {.lines = buf_new(figures->functions.elf->ctx)};

    if (!lines->was_read) {
        lines->was_read = true;
        if (!read_table(&lines->table, &figures->functions))
            return false;
    }
    if (lines->table.lacks_libdw) {
        use->remark = "to see where it spills, install libdw, and build launchbounds with it";
        return true;
    }
    const bool ok = tally_kernel(&tally, &lines->table, figures);
    if (ok)
        rank_all(use, &tally.lines);
    if (tally.has_spill_without_row)
        use->remark = use->line_count == 0
                          ? "compile with -lineinfo to see where it spills"
                          : "compile all its functions with -lineinfo to see where else it spills";
    lbi_buf_free(&tally.lines);
    return ok;
}

void lbi_cubin_spill_lines_free(struct spill_lines *lines)
{
    lbi_line_table_free(&lines->table);
}
