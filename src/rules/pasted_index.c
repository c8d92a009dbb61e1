#include "rules/pasted_index.h"

#include "model/printed.h"
#include "rules/pasted.h"

/* It has no padding, since its bytes are a key. */
struct hashed_name {
    uint64_t hash;
    uint32_t detail;
    uint32_t is_all; /* the pattern has no more detail than this */
};

struct entry {
    size_t number;
    size_t next; /* or NO_INDEX */
};

struct pasted_index lbi_pasted_index_new(struct lb_ctx *ctx)
{
    return (struct pasted_index){.lists.ctx = ctx, .entries = buf_new(ctx), .keys.ctx = ctx};
}

void lbi_pasted_index_free(struct pasted_index *index)
{
    lbi_table_free(&index->lists);
    lbi_buf_free(&index->entries);
    lbi_arena_free(&index->keys);
}

static size_t list_for(const struct pasted_index *index, struct hashed_name name)
{
    return lbi_table_get(&index->lists, slice_make(&name, sizeof name));
}

/* At each detail that it has, since a kernel's name may have less. */
bool lbi_pasted_index_add(struct pasted_index *index, const struct pasted_name *pasted,
                          size_t number)
{
    const struct overload overload = {pasted->name, pasted->parameters};
    enum detail most = lbi_pasted_detail(pasted->name);

    if (most == ALL_PARENTHESES && pasted->has_parameters &&
        lbi_pasted_has_firm_parameters(overload))
        most = PARAMETERS_TOO;
    for (enum detail detail = NO_PARENTHESES; detail <= most; detail++) {
        const struct hashed_name name = {detail == PARAMETERS_TOO
                                             ? lbi_pasted_hash_overload(overload)
                                             : lbi_pasted_hash(pasted->name, detail),
                                         detail, detail == most};
        const char *key = lbi_arena_copy(&index->keys, slice_make(&name, sizeof name));
        const struct entry entry = {number, list_for(index, name)};
        const size_t list = BUF_COUNT(index->entries, struct entry);
        if (!key || !lbi_buf_append(&index->entries, &entry, sizeof entry) ||
            !lbi_table_put(&index->lists, slice_make(key, sizeof name), list))
            return false;
    }
    return true;
}

static void collect_pasted(const struct pasted_index *index, size_t list, struct buf *found)
{
    const struct entry *entries = BUF_ITEMS(index->entries, struct entry);

    for (size_t at = list; at != NO_INDEX; at = entries[at].next)
        lbi_buf_append(found, &entries[at].number, sizeof entries[at].number);
}

/* False if the kernel's parameters are not known, or could be spelled in other ways. */
static bool look_up_overload(const struct pasted_index *index, struct names *names,
                             struct buf *found)
{
    const struct slice known = lbi_names_get(names, NAME_PARAMETERS);
    struct buf respelled = buf_new(found->ctx);

    if (known.length == 0)
        return false;
    lbi_printed_respell(slice_range(known, 1, known.length - 1), &respelled);
    const struct overload overload = {lbi_names_get(names, NAME_RESPELLED), buf_slice(&respelled)};
    const struct hashed_name name = {lbi_pasted_hash_overload(overload), PARAMETERS_TOO, true};
    const bool is_firm = lbi_pasted_has_firm_parameters(overload);
    if (is_firm)
        collect_pasted(index, list_for(index, name), found);
    lbi_buf_free(&respelled);
    return is_firm;
}

/* A pattern and a name are compared at the lesser of their details. */
void lbi_pasted_index_find(const struct pasted_index *index, struct names *names, struct buf *found)
{
    const struct slice name = lbi_names_get(names, NAME_RESPELLED);
    const enum detail most = lbi_pasted_detail(name);
    size_t finer = NO_INDEX;

    for (enum detail detail = NO_PARENTHESES; detail <= most; detail++) {
        const uint64_t hash = lbi_pasted_hash(name, detail);
        collect_pasted(index, list_for(index, (struct hashed_name){hash, detail, true}), found);
        finer = list_for(index, (struct hashed_name){hash, detail, false});
    }
    if (finer != NO_INDEX && (most != ALL_PARENTHESES || !look_up_overload(index, names, found)))
        collect_pasted(index, finer, found);
}
