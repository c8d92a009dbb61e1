/* Rows are remembered as hashes, which keeps a large library's listing small in memory. */
#include "programs/edit/repeats.h"

#include <stdlib.h>

#include "programs/cli/files.h"
#include "programs/cli/memory.h"

/* PTX of any length streams, so past this many rows a folder's stop waiting. */
enum { MOST_LOOSE_SOURCES = 1 << 14 };

struct source {
    uint64_t key;
    struct listing_row row;
};

struct repeats repeats_new(struct buf *rows)
{
    return (struct repeats){.rows = rows,
                            .in_file = {new_buf(), new_buf()},
                            .in_folder = {new_buf(), new_buf()},
                            .shown = {.ctx = program_memory()},
                            .hashes = {.ctx = program_memory()}};
}

void repeats_free(struct repeats *repeats)
{
    lbi_buf_free(&repeats->in_file.sources);
    lbi_buf_free(&repeats->in_file.compiled);
    lbi_buf_free(&repeats->in_folder.sources);
    lbi_buf_free(&repeats->in_folder.compiled);
}

static uint64_t hash_of(const void *bytes, size_t length)
{
    return lbi_table_hash(slice_make(bytes, length));
}

/* Whether an earlier row of the directory differs only in its place. If not, this one is noted. */
static bool is_copy(struct repeats *repeats, const struct lb_record *record)
{
    const uint64_t parts[] = {lbi_table_hash(slice_of(record->symbol)),
                              lbi_table_hash(slice_of(record->arch)), record->flags,
                              hash_of(record->bounds, sizeof record->bounds),
                              hash_of(record->figures, sizeof record->figures)};
    const uint64_t hash = hash_of(parts, sizeof parts);
    const struct slice key = slice_make(&hash, sizeof hash);

    if (lbi_table_get(&repeats->shown, key) != NO_INDEX)
        return true;
    lbi_table_put(&repeats->shown, slice_make(lbi_arena_copy(&repeats->hashes, key), key.length),
                  0);
    return false;
}

static void show(struct repeats *repeats, const struct listing_row *row)
{
    if (repeats->is_in_directory && is_copy(repeats, &row->record))
        repeats->copies++;
    else
        lbi_buf_append(repeats->rows, row, sizeof *row);
}

static int compare_keys(const void *a, const void *b)
{
    return compare_numbers(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Shows the sources that have no compiled code among the neighbours, and forgets them all. */
static void settle(struct repeats *repeats, struct neighbours *neighbours)
{
    const struct source *sources = BUF_ITEMS(neighbours->sources, struct source);
    const size_t count = BUF_COUNT(neighbours->compiled, uint64_t);

    if (neighbours->sources.length > 0)
        lbi_buf_sort(&neighbours->compiled, sizeof(uint64_t), compare_keys);
    for (size_t i = 0; i < BUF_COUNT(neighbours->sources, struct source); i++)
        if (count == 0 || !bsearch(&sources[i].key, neighbours->compiled.data, count,
                                   sizeof(uint64_t), compare_keys))
            show(repeats, &sources[i].row);
    neighbours->sources.length = neighbours->compiled.length = 0;
}

/* What a source shares with its compiled code: the kernel, the GPU, and `kin`. */
static uint64_t key_of(const struct lb_record *record, const char *arch, uint64_t kin)
{
    /* sm_90 for sm_90a, and gfx90a for gfx90a:xnack-. */
    const size_t gpu = strcspn(arch, record->vendor == LB_NVIDIA ? "af" : ":");
    const uint64_t parts[] = {lbi_table_hash(slice_of(record->symbol)), hash_of(arch, gpu), kin};

    return hash_of(parts, sizeof parts);
}

static void hold(struct neighbours *neighbours, const struct listing_row *row, uint64_t kin)
{
    const struct source source = {key_of(&row->record, row->record.arch, kin), *row};

    lbi_buf_append(&neighbours->sources, &source, sizeof source);
}

/* A cubin stands for the PTX of its own GPU, and for the PTX that it was assembled from. */
static void remember(struct neighbours *neighbours, const struct lb_record *record,
                     const char *source_arch, uint64_t kin)
{
    const uint64_t keys[] = {key_of(record, record->arch, kin), key_of(record, source_arch, kin)};

    lbi_buf_append(&neighbours->compiled, keys, keys[0] == keys[1] ? sizeof keys[0] : sizeof keys);
}

/* Nothing ties one file to another, so PTX whose thread bounds were edited since keeps its row. */
static uint64_t kin_in_folder(const struct lb_record *record)
{
    const struct lb_bound bounds[] = {record->bounds[LB_MAX_THREADS],
                                      record->bounds[LB_REQUIRED_THREADS]};

    return hash_of(bounds, sizeof bounds);
}

static void enter_folder(struct repeats *repeats, const char *file)
{
    const uint64_t folder = hash_of(file, (size_t)(path_last_name(file) - file));

    if (folder != repeats->folder ||
        BUF_COUNT(repeats->in_folder.sources, struct source) >= MOST_LOOSE_SOURCES)
        settle(repeats, &repeats->in_folder);
    repeats->folder = folder;
}

void repeats_add(struct repeats *repeats, const struct listing_row *row, const char *source_arch)
{
    const struct lb_record *record = &row->record;
    const bool is_in_unit = row->location.member && record->vendor == LB_NVIDIA;

    if (repeats->is_in_directory)
        enter_folder(repeats, row->location.file);
    if (record->flags & LB_COMPILED) {
        if (is_in_unit)
            remember(&repeats->in_file, record, source_arch, repeats->unit);
        if (repeats->is_in_directory)
            remember(&repeats->in_folder, record, source_arch, kin_in_folder(record));
        show(repeats, row);
    } else if (is_in_unit) {
        hold(&repeats->in_file, row, repeats->unit);
    } else if (repeats->is_in_directory && !row->location.member) {
        hold(&repeats->in_folder, row, kin_in_folder(record));
    } else {
        show(repeats, row);
    }
}

bool repeats_hold_rows(const struct repeats *repeats)
{
    return repeats->in_file.sources.length > 0 || repeats->in_folder.sources.length > 0;
}

void repeats_end_file(struct repeats *repeats)
{
    settle(repeats, &repeats->in_file);
}

void repeats_end_directory(struct repeats *repeats)
{
    settle(repeats, &repeats->in_folder);
    lbi_table_free(&repeats->shown);
    lbi_arena_free(&repeats->hashes);
    repeats->is_in_directory = false;
}
