/* Turns pairs into rows. A person wants each thing said once, so these share a row: PTX and the
 * cubin beside it, the copies of a kernel in several files, and the instances of a template that
 * changed alike. */
#include <stdlib.h>

#include "base/arena.h"
#include "base/table.h"
#include "programs/diff/views.h"

void rows_add(struct buf *rows, const struct lb_pair *pair)
{
    struct row row = {.before = pair->before ? must(lb_record_copy(pair->before)) : NULL,
                      .after = pair->after ? must(lb_record_copy(pair->after)) : NULL,
                      .verdict = pair->verdict,
                      .is_guess = pair->is_guess,
                      .is_at_default_block =
                          pair->block_source == LB_AT_DEFAULT && pair->percent != LB_NOT_RECORDED,
                      .changes = new_buf(),
                      .kernels = 1,
                      .number = BUF_COUNT(*rows, struct row)};
    const uint32_t threads = pair->percent == LB_NOT_RECORDED ? LB_NOT_RECORDED : pair->threads;

    row.kernel = must(row.after ? row.after : row.before);
    row.name = name_of_symbol(row.kernel->symbol);
    for (size_t i = 0; i < pair->change_count; i++)
        lbi_buf_append(&row.changes, pair->changes[i], sizeof(struct lb_change));
    for (size_t i = 0; i < LB_FIELD_ROOM; i++)
        row.figures[i] = (struct range){row.kernel->figures[i], row.kernel->figures[i]};
    row.figures[LB_FIELD_THREADS] = (struct range){threads, threads};
    row.figures[LB_FIELD_PERCENT] = (struct range){pair->percent, pair->percent};
    if (pair->stack)
        row.stack = *pair->stack;
    for (size_t i = 0; i < row.stack.line_count; i++) {
        words_add(&row.files, row.stack.lines[i].file);
        row.stack.lines[i].file = row.files.list[i];
    }
    lbi_buf_append(rows, &row, sizeof row);
}

static void free_row(struct row *row)
{
    lb_free(row->before);
    lb_free(row->after);
    lbi_buf_free(&row->changes);
    words_free(&row->files);
    free(row->name);
    free(row->label);
}

void rows_free(struct buf *rows)
{
    FOR_EACH_ITEM (struct row, row, *rows)
        free_row(row);
    lbi_buf_free(rows);
}

const struct lb_change *row_change(const struct row *row, enum lb_field field)
{
    FOR_EACH_ITEM (const struct lb_change, change, row->changes)
        if (change->cause == LB_FIGURE && change->field == field)
            return change;
    return NULL;
}

static bool lacks_code(const struct row *row)
{
    return !row->after && row->verdict == LB_WORSE;
}

/* Finds the first row that was filed under a text. */
struct index {
    struct table table;
    struct arena keys;
    struct buf key;
};

static struct index index_new(void)
{
    return (struct index){{.ctx = program_memory()}, {.ctx = program_memory()}, new_buf()};
}

static void index_free(struct index *index)
{
    lbi_table_free(&index->table);
    lbi_arena_free(&index->keys);
    lbi_buf_free(&index->key);
}

/* Files the row under `key`, unless another is there. Returns the number of the one that is. */
static size_t index_file(struct index *index, size_t number)
{
    const struct slice key = buf_slice(&index->key);
    const size_t first = lbi_table_get(&index->table, key);

    if (first != NO_INDEX)
        return first;
    lbi_table_put(&index->table, slice_make(lbi_arena_copy(&index->keys, key), key.length), number);
    return number;
}

/* ---- PTX beside its cubin ---- */

static void set_module_key(struct buf *key, const struct row *row)
{
    const struct lb_record *kernel = row->kernel;
    struct lb_gpu gpu = {.size = sizeof gpu};
    /* Only a pair has changes that could be put down to a namesake in another file. */
    const char *file = row->before && row->after ? kernel->location->file : NULL;

    (void)lb_gpu_describe(kernel->arch, &gpu);
    key->length = 0;
    lbi_buf_printf(key, "%d%d %" PRIu32 " %s\n%s", row->before != NULL, row->after != NULL,
                   gpu.number, file ? file : "", kernel->symbol);
}

static bool changes_key(const struct row *row, const char *name)
{
    FOR_EACH_ITEM (const struct lb_change, change, row->changes)
        if (strcmp(change->name, name) == 0)
            return true;
    return false;
}

/* Only the PTX shows such a bound as min_blocks. */
static void take_source(struct row *compiled, struct row *source)
{
    FOR_EACH_ITEM (const struct lb_change, change, source->changes)
        if (!changes_key(compiled, change->name))
            lbi_buf_append(&compiled->changes, change, sizeof *change);
    if (source->verdict == LB_WORSE)
        compiled->verdict = LB_WORSE;
    source->kernels = 0;
}

static void fold_sources(struct buf *rows)
{
    struct index index = index_new();

    FOR_EACH_ITEM (const struct row, row, *rows) {
        if (strcmp(row->kernel->format, "cubin") != 0)
            continue;
        set_module_key(&index.key, row);
        index_file(&index, row->number);
    }
    FOR_EACH_ITEM (struct row, row, *rows) {
        if (strcmp(row->kernel->format, "ptx") != 0)
            continue;
        set_module_key(&index.key, row);
        const size_t compiled = lbi_table_get(&index.table, buf_slice(&index.key));
        if (compiled != NO_INDEX)
            take_source(&BUF_ITEMS(*rows, struct row)[compiled], row);
    }
    index_free(&index);
}

/* ---- Copies and instances ---- */

/* What the rows of one family have in common: a template's name, or else the whole signature. */
static void append_family(struct buf *key, const struct row *row)
{
    if (lacks_code(row))
        return;
    char *signature = strchr(row->name, '<') ? NULL : signature_of_symbol(row->kernel->symbol);
    lbi_buf_append_slice(key, signature ? slice_of(signature)
                                        : slice_make(row->name, strcspn(row->name, "<")));
    free(signature);
}

static void set_family_key(struct buf *key, const struct row *row)
{
    key->length = 0;
    lbi_buf_printf(key, "%d %d %d %s %s %s\n", row->verdict, row->is_guess,
                   row->is_at_default_block && !lacks_code(row), row->kernel->format,
                   row->before ? row->before->arch : "-", row->after ? row->after->arch : "-");
    FOR_EACH_ITEM (const struct lb_change, change, row->changes) {
        lbi_buf_append_text(key, change->name);
        lbi_buf_append(key, &change->before, sizeof change->before);
        lbi_buf_append(key, &change->after, sizeof change->after);
    }
    for (size_t i = 0; i < row->stack.line_count; i++)
        lbi_buf_printf(key, "%s:%" PRIu32 " %" PRIu32 "\n", row->stack.lines[i].file,
                       row->stack.lines[i].line, row->stack.lines[i].spills);
    lbi_buf_printf(key, "%s\n", row->stack.remark ? row->stack.remark : "");
    append_family(key, row);
}

static void fold_alike(struct buf *rows)
{
    struct index families = index_new();
    struct index members = index_new();

    FOR_EACH_ITEM (struct row, row, *rows) {
        if (row->kernels == 0)
            continue;
        set_family_key(&families.key, row);
        struct row *first = &BUF_ITEMS(*rows, struct row)[index_file(&families, row->number)];
        char *signature = signature_of_symbol(row->kernel->symbol);
        members.key.length = 0;
        lbi_buf_printf(&members.key, "%zu %s", first->number, signature);
        free(signature);
        const bool is_copy = index_file(&members, row->number) != row->number;
        if (first == row)
            continue;
        for (size_t i = 0; i < LB_FIELD_ROOM; i++)
            first->figures[i] =
                (struct range){(uint32_t)smaller(first->figures[i].least, row->figures[i].least),
                               (uint32_t)larger(first->figures[i].most, row->figures[i].most)};
        first->kernels += !is_copy;
        row->kernels = 0;
    }
    index_free(&families);
    index_free(&members);
}

static void drop_folded(struct buf *rows)
{
    size_t count = 0;

    FOR_EACH_ITEM (struct row, row, *rows) {
        if (row->kernels > 0)
            BUF_ITEMS(*rows, struct row)[count++] = *row;
        else
            free_row(row);
    }
    rows->length = count * sizeof(struct row);
}

/* ---- Labels and order ---- */

static char *label_of(const struct row *row, bool is_overload)
{
    if (row->kernels > 1 && lacks_code(row))
        return string_printf("%zu kernels, such as %s", row->kernels, row->name);
    if (row->kernels > 1)
        return string_printf("%.*s<*> (%zu instances)", (int)strcspn(row->name, "<"), row->name,
                             row->kernels);
    return is_overload ? signature_of_symbol(row->kernel->symbol) : string_copy(row->name);
}

static void give_labels(struct buf *rows)
{
    struct row *list = BUF_ITEMS(*rows, struct row);
    const size_t count = BUF_COUNT(*rows, struct row);
    struct label *labels = allocate(count, sizeof *labels);
    struct index index = index_new();

    for (size_t i = 0; i < count; i++)
        labels[i] = (struct label){.name = list[i].name, .identity = list[i].kernel->symbol};
    labels_find_overloads(labels, count, sizeof *labels);
    for (size_t i = 0; i < count; i++) {
        list[i].label = label_of(&list[i], labels[i].is_overload);
        index.key.length = 0;
        lbi_buf_printf(&index.key, "%s %s %s", list[i].kernel->format, list[i].kernel->arch,
                       list[i].label);
        const size_t first = index_file(&index, i);
        if (first != i && list[i].kernels == 1)
            list[i].has_namesake = list[first].has_namesake = true;
    }
    index_free(&index);
    free(labels);
}

/* How far a figure has moved the wrong way; below 0 if it has improved. */
static int64_t harm_in(const struct row *row, enum lb_field field)
{
    const struct lb_change *change = row_change(row, field);

    if (!change || change->after.presence != LB_PRESENT)
        return 0;
    return ((int64_t)change->after.value[0] - change->before.value[0]) *
           lb_field_describe(field)->worse;
}

static bool cannot_run(const struct row *row)
{
    FOR_EACH_ITEM (const struct lb_change, change, row->changes)
        if (change->cause == LB_LAUNCH && change->verdict == LB_WORSE)
            return true;
    return lacks_code(row);
}

static int compare_rows(const void *left, const void *right)
{
    static const int ranks[] = {
        [LB_WORSE] = 0, [LB_CHANGED] = 1, [LB_NEW] = 2, [LB_GONE] = 3, [LB_BETTER] = 4};
    static const enum lb_field order[] = {LB_FIELD_SPILLS,        LB_FIELD_PERCENT,
                                          LB_FIELD_SCALAR_SPILLS, LB_FIELD_STACK_BYTES,
                                          LB_FIELD_REGISTERS,     LB_FIELD_SHARED_BYTES};
    const struct row *a = left;
    const struct row *b = right;

    if (a->verdict != b->verdict)
        return ranks[a->verdict] - ranks[b->verdict];
    if (cannot_run(a) != cannot_run(b))
        return cannot_run(a) ? -1 : 1;
    for (size_t i = 0; i < COUNT_OF(order); i++)
        if (harm_in(a, order[i]) != harm_in(b, order[i]))
            return harm_in(a, order[i]) > harm_in(b, order[i]) ? -1 : 1;
    const int by_name = strcmp(a->label, b->label);
    return by_name != 0 ? by_name : compare_numbers(a->number, b->number);
}

void rows_finish(struct buf *rows, struct summary *summary)
{
    fold_sources(rows);
    fold_alike(rows);
    drop_folded(rows);
    give_labels(rows);
    lbi_buf_sort(rows, sizeof(struct row), compare_rows);
    memset(summary->of, 0, sizeof summary->of);
    FOR_EACH_ITEM (const struct row, row, *rows)
        summary->of[row->verdict] += row->kernels;
}
