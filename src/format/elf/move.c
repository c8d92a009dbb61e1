/* Carries out a plan: writes the notes at their new place, and the headers that point at them.
 *
 * New parts often lie where old ones were. The program headers grow over the old block, say, and
 * the new block lies over the old section headers. But the edits of a splice may not overlap. So
 * the output is first described as layers over the input, where a later layer covers an earlier
 * one: zeros over all that is old, then all that is new. What shows from above becomes the edits.
 */
#include "format/elf/move.h"

#include "format/elf/field.h"
#include "format/elf/plan.h"

enum layer_kind {
    LAYER_ZEROS,
    LAYER_COPIED,    /* the splice takes a copy of the bytes */
    LAYER_REFERENCED /* it points at them: they are large, and last as long as it does */
};

struct layer {
    enum layer_kind kind;
    struct range range; /* in the output */
    const uint8_t *data;
};

/* Three of zeros, the ELF header, two header tables, the record, and two symbol tables. */
enum { MOST_OTHER_LAYERS = 9 };

struct output {
    const struct object *object;
    const struct plan *plan;
    struct layer layers[MOST_OTHER_LAYERS + MOST_BLOCK_SECTIONS];
    size_t layer_count;

    /* The bytes of the copied layers. */
    uint8_t header[sizeof(Elf64_Ehdr)];
    uint8_t record[sizeof(struct move_record)];
    struct buf program_table, section_table, symbol_tables[2];
};

static void add_zeros(struct output *output, struct range range)
{
    output->layers[output->layer_count++] = (struct layer){LAYER_ZEROS, range, NULL};
}

static void add_bytes(struct output *output, enum layer_kind kind, uint64_t offset,
                      struct slice bytes)
{
    output->layers[output->layer_count++] =
        (struct layer){kind, {offset, bytes.length}, bytes.data};
}

static void add_elf_header(struct output *output)
{
    const struct plan *plan = output->plan;

    memcpy(output->header, output->object->image.data, sizeof output->header);
    FIELD_STORE(output->header, Elf64_Ehdr, e_shoff, plan->section_table.offset);
    FIELD_STORE(output->header, Elf64_Ehdr, e_phnum, plan->program_table.count);
    add_bytes(output, LAYER_COPIED, 0, slice_make(output->header, sizeof output->header));
}

static void add_program_table(struct output *output)
{
    const struct program_table *table = &output->plan->program_table;

    for (size_t i = 0; i < table->count; i++) {
        uint8_t entry[sizeof(Elf64_Phdr)];
        lbi_program_header_store(entry, &table->entries[i]);
        lbi_buf_append(&output->program_table, entry, sizeof entry);
    }
    add_bytes(output, LAYER_COPIED, table->offset, buf_slice(&output->program_table));
}

static void add_record_and_block(struct output *output)
{
    const struct plan *plan = output->plan;

    if (plan->has_record) {
        lbi_move_record_store(output->record, &plan->record);
        add_bytes(output, LAYER_COPIED, plan->record_offset,
                  slice_make(output->record, sizeof output->record));
    }
    for (size_t i = 0; i < plan->block.section_count; i++) {
        const struct block_section *section = &plan->block.sections[i];
        add_bytes(output, LAYER_REFERENCED, plan->block_offset + section->position, section->bytes);
    }
}

static void add_section_table(struct output *output)
{
    const struct plan *plan = output->plan;
    const struct range old = section_table_range(output->object);
    struct buf *table = &output->section_table;

    if (!lbi_buf_append(table, output->object->image.data + old.offset, old.length))
        return;
    for (size_t i = 0; i < plan->block.section_count; i++) {
        const struct block_section *section = &plan->block.sections[i];
        uint8_t *entry = table->data + section->index * sizeof(Elf64_Shdr);
        FIELD_STORE(entry, Elf64_Shdr, sh_addr, plan->block_address + section->position);
        FIELD_STORE(entry, Elf64_Shdr, sh_offset, plan->block_offset + section->position);
        FIELD_STORE(entry, Elf64_Shdr, sh_size, section->bytes.length);
    }
    add_bytes(output, LAYER_COPIED, plan->section_table.offset, buf_slice(table));
}

/* The section of the block whose own symbol this is, or NULL. */
static const struct block_section *section_of_symbol(const struct block *block,
                                                     const Elf64_Sym *symbol)
{
    if (ELF64_ST_TYPE(symbol->st_info) != STT_SECTION)
        return NULL;
    for (size_t i = 0; i < block->section_count; i++)
        if (block->sections[i].index == symbol->st_shndx)
            return &block->sections[i];
    return NULL;
}

/* A section's own symbol, which --emit-relocs keeps, follows it. No other symbol moves: the plan
 * has refused those that lie in the block. Most tables have nothing to change, and are not copied.
 */
static void add_symbol_table(struct output *output, const struct symbol_table *table,
                             struct buf *copy)
{
    const struct object *object = output->object;
    const struct plan *plan = output->plan;

    for (size_t i = 0; i < table->count; i++) {
        const Elf64_Sym symbol = lbi_symbols_get(table, i);
        const struct block_section *section = section_of_symbol(&plan->block, &symbol);
        if (!section)
            continue;
        if (copy->length == 0) {
            if (!lbi_buf_append_slice(copy, lbi_object_section(object, table->section)))
                return;
        }
        const uint64_t old_address = object->sections[section->index].sh_addr;
        const uint64_t new_address = plan->block_address + section->position;
        FIELD_STORE(copy->data + i * sizeof(Elf64_Sym), Elf64_Sym, st_value,
                    symbol.st_value + (new_address - old_address));
    }
    if (copy->length > 0)
        add_bytes(output, LAYER_COPIED, object->sections[table->section].sh_offset,
                  buf_slice(copy));
}

/* The layer that shows at `offset`, or NULL if none covers it. */
static const struct layer *top_layer_at(const struct output *output, uint64_t offset)
{
    const struct layer *top = NULL;

    for (size_t i = 0; i < output->layer_count; i++)
        if (range_contains(output->layers[i].range, (struct range){offset, 1}))
            top = &output->layers[i];
    return top;
}

/* The first place behind `offset` where a layer starts or ends, and at most `limit`. */
static uint64_t next_boundary(const struct output *output, uint64_t offset, uint64_t limit)
{
    for (size_t i = 0; i < output->layer_count; i++) {
        const struct range range = output->layers[i].range;
        if (range.offset > offset)
            limit = smaller(limit, range.offset);
        else if (range_end(range) > offset)
            limit = smaller(limit, range_end(range));
    }
    return limit;
}

/* Makes the edit for a piece of the output that has no boundary within it. */
static void splice_piece(const struct output *output, struct range piece, struct splice *splice)
{
    const uint64_t kept = output->plan->kept_length;
    const struct layer *layer = top_layer_at(output, piece.offset);
    /* The piece replaces the same range of the input. Behind what is kept, it is inserted. */
    const size_t start = smaller(piece.offset, kept);
    const size_t end = smaller(range_end(piece), kept);

    /* Where no layer shows, the input stays. Behind what is kept, such a gap is padding. */
    if (!layer && piece.offset < kept)
        return;
    if (!layer || layer->kind == LAYER_ZEROS) {
        lbi_splice_zeros(splice, start, end, piece.length);
        return;
    }
    const struct slice bytes =
        slice_make(layer->data + (piece.offset - layer->range.offset), piece.length);
    if (layer->kind == LAYER_REFERENCED)
        lbi_splice_zero_copy(splice, start, end, bytes);
    else
        lbi_buf_append_slice(lbi_splice_replace(splice, start, end), bytes);
}

static void splice_layers(const struct output *output, struct splice *splice)
{
    const uint64_t kept = output->plan->kept_length;
    const uint64_t length = larger(kept, range_end(output->plan->section_table));
    uint64_t offset = 0;

    while (offset < length) {
        const uint64_t limit = offset < kept ? kept : length;
        const uint64_t end = next_boundary(output, offset, limit);
        splice_piece(output, range_between(offset, end), splice);
        offset = end;
    }
    /* The rest of the input is replaced with nothing. */
    lbi_splice_replace(splice, kept, output->object->image.length);
}

bool lbi_move_notes(const struct resize_request *request)
{
    const struct object *object = request->object;
    struct plan plan;
    struct output output = {.object = object,
                            .plan = &plan,
                            .program_table = buf_new(object->ctx),
                            .section_table = buf_new(object->ctx),
                            .symbol_tables = {buf_new(object->ctx), buf_new(object->ctx)}};

    if (!lbi_plan_layout(request, &plan))
        return false;
    add_zeros(&output, plan.vacated);
    add_zeros(&output, program_table_range(object));
    add_zeros(&output, section_table_range(object));
    add_elf_header(&output);
    add_program_table(&output);
    add_record_and_block(&output);
    add_section_table(&output);
    for (size_t i = 0; i < COUNT_OF(output.symbol_tables); i++)
        add_symbol_table(&output, &request->symbol_tables[i], &output.symbol_tables[i]);
    splice_layers(&output, request->splice);

    lbi_buf_free(&output.program_table);
    lbi_buf_free(&output.section_table);
    for (size_t i = 0; i < COUNT_OF(output.symbol_tables); i++)
        lbi_buf_free(&output.symbol_tables[i]);
    return ctx_can_go_on(object->ctx);
}
