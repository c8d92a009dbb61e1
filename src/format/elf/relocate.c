/* Carries out a plan: writes the notes at their new place, and the headers that point at them. */
#include "format/elf/plan.h"

/* Bytes to lay over the file; zeros where there is no data. A later layer covers an earlier one. */
struct layer {
    struct range range;
    const uint8_t *data;
    bool lasts; /* as long as the splice */
};

struct writer {
    const struct object *object;
    const struct plan *plan;
    struct layer layers[MOST_BLOCK_SECTIONS + 9];
    size_t layer_count;
    uint8_t header[sizeof(Elf64_Ehdr)];
    struct buf segments, sections, symbols[2];
};

static struct layer *add_layer(struct writer *writer, uint64_t offset, struct slice bytes)
{
    writer->layers[writer->layer_count] = (struct layer){{offset, bytes.length}, bytes.data, false};
    return &writer->layers[writer->layer_count++];
}

static void write_segments(struct writer *writer)
{
    const struct plan *plan = writer->plan;

    if (!lbi_buf_append_zeros(&writer->segments, plan->segment_count * sizeof(Elf64_Phdr)))
        return;
    for (size_t i = 0; i < plan->segment_count; i++)
        lbi_segment_store(writer->segments.data + i * sizeof(Elf64_Phdr), &plan->segments[i]);
    add_layer(writer, plan->old_table.offset, buf_slice(&writer->segments));
    if (plan->has_record)
        add_layer(writer, plan->record_offset, slice_make(plan->record, sizeof plan->record));
}

static void write_sections(struct writer *writer)
{
    const struct plan *plan = writer->plan;

    if (!lbi_buf_append(&writer->sections, writer->object->image.data + plan->old_sections.offset,
                        plan->old_sections.length))
        return;
    for (size_t i = 0; i < plan->member_count; i++) {
        const struct block_section *member = &plan->members[i];
        uint8_t *entry = writer->sections.data + member->index * sizeof(Elf64_Shdr);
        store_le(entry + offsetof(Elf64_Shdr, sh_addr), plan->block_address + member->position, 8);
        store_le(entry + offsetof(Elf64_Shdr, sh_offset), plan->block.offset + member->position, 8);
        store_le(entry + offsetof(Elf64_Shdr, sh_size), member->bytes.length, 8);
        add_layer(writer, plan->block.offset + member->position, member->bytes)->lasts = true;
    }
    add_layer(writer, plan->sections.offset, buf_slice(&writer->sections));
}

/* Only the sections' own symbols move. lld gives others that lie elsewhere, such as __ehdr_start,
 * the index of the first section, which is the note. */
static void write_symbols(struct writer *writer, uint32_t type, struct buf *copy)
{
    const struct object *object = writer->object;
    const size_t table = lbi_object_find_section(object, type);
    const struct slice symbols = lbi_object_section(object, table);

    for (size_t at = 0; at + sizeof(Elf64_Sym) <= symbols.length; at += sizeof(Elf64_Sym)) {
        const uint64_t section = slice_le(symbols, at + offsetof(Elf64_Sym, st_shndx), 2);
        const size_t field = at + offsetof(Elf64_Sym, st_value);
        if (ELF64_ST_TYPE(symbols.data[at + offsetof(Elf64_Sym, st_info)]) != STT_SECTION)
            continue;
        for (size_t i = 0; i < writer->plan->member_count; i++) {
            const struct block_section *member = &writer->plan->members[i];
            if (member->index != section ||
                (copy->length == 0 && !lbi_buf_append_slice(copy, symbols)))
                continue;
            const uint64_t moved_by =
                writer->plan->block_address + member->position - object->sections[section].sh_addr;
            store_le(copy->data + field, slice_le(symbols, field, 8) + moved_by, 8);
        }
    }
    add_layer(writer, object->sections[table].sh_offset, buf_slice(copy));
}

static void write_header(struct writer *writer)
{
    memcpy(writer->header, writer->object->image.data, sizeof writer->header);
    store_le(writer->header + offsetof(Elf64_Ehdr, e_shoff), writer->plan->sections.offset, 8);
    store_le(writer->header + offsetof(Elf64_Ehdr, e_phnum), writer->plan->segment_count, 2);
    add_layer(writer, 0, slice_make(writer->header, sizeof writer->header));
}

/* The top layer at `at`, or NULL; *end comes down to where that may change. */
static const struct layer *top_layer(const struct writer *writer, uint64_t at, uint64_t *end)
{
    const struct layer *top = NULL;

    for (size_t i = 0; i < writer->layer_count; i++) {
        const struct layer *layer = &writer->layers[i];
        if (layer->range.offset > at) {
            *end = smaller(*end, layer->range.offset);
        } else if (range_end(layer->range) > at) {
            *end = smaller(*end, range_end(layer->range));
            top = layer;
        }
    }
    return top;
}

static void flatten(const struct writer *writer, struct splice *splice)
{
    const uint64_t kept = writer->plan->kept_length;
    const uint64_t length = larger(kept, range_end(writer->plan->sections));

    for (uint64_t at = 0, end = 0; at < length; at = end) {
        end = at < kept ? kept : length;
        const struct layer *layer = top_layer(writer, at, &end);
        /* Past what is kept, pieces are inserted. */
        const size_t from = smaller(at, kept);
        const size_t to = smaller(end, kept);
        if (layer && layer->lasts)
            lbi_splice_lend(splice, from, to,
                            slice_make(layer->data + (at - layer->range.offset), end - at));
        else if (layer && layer->data)
            lbi_buf_append(lbi_splice_replace(splice, from, to),
                           layer->data + (at - layer->range.offset), end - at);
        else if (layer || at >= kept)
            lbi_splice_zeros(splice, from, to, end - at);
    }
    lbi_splice_replace(splice, kept, writer->object->image.length);
}

bool lbi_relocate_notes(const struct resize *resize)
{
    struct plan plan;
    struct writer writer = {.object = resize->object, .plan = &plan};

    if (!lbi_plan_relocation(resize, &plan))
        return false;
    writer.segments = writer.sections = writer.symbols[0] = writer.symbols[1] =
        buf_new(resize->object->ctx);
    add_layer(&writer, plan.old_load.offset, slice_make(NULL, plan.old_load.length));
    add_layer(&writer, plan.old_table.offset, slice_make(NULL, plan.old_table.length));
    add_layer(&writer, plan.old_sections.offset, slice_make(NULL, plan.old_sections.length));
    write_header(&writer);
    write_segments(&writer);
    write_sections(&writer);
    write_symbols(&writer, SHT_SYMTAB, &writer.symbols[0]);
    write_symbols(&writer, SHT_DYNSYM, &writer.symbols[1]);
    flatten(&writer, resize->splice);
    lbi_buf_free(&writer.segments);
    lbi_buf_free(&writer.sections);
    lbi_buf_free(&writer.symbols[0]);
    lbi_buf_free(&writer.symbols[1]);
    return ctx_can_go_on(resize->object->ctx);
}
