/* A radix tree over the literal text of the patterns. Each node has a piece of text, and stands for
 * the pieces from the root to it. An exact pattern, or the key of a pasted name, hangs at the node
 * for all of its text; a glob hangs at the node for the text before its first wildcard.
 *
 * A lookup walks down along one form of the kernel's name. It takes the globs of every node that it
 * passes, and the exact patterns of the node where the name ends. So its time depends on the name
 * and on what it finds, and not on how many patterns there are.
 *
 * Two kinds of pattern would crowd one node, and are filed elsewhere:
 * - Globs with the same start, such as "*::name". Beyond the first few, each hangs in a second tree
 *   at the least used of its literal pieces. That tree is walked from every byte of a name.
 * - Pasted names that differ only within parentheses, as those of lambdas and overloads do. Beyond
 *   the first few, they go by a hash. */
#include "rules/index.h"

#include "base/text.h"
#include "rules/glob.h"
#include "rules/pasted.h"

/* Links are indexes. A root is nobody's child, and entry 0 is never used. */
enum { ROOT = 0, INNER_ROOT = 1, NONE = 0 };
enum { FEW_PATTERNS = 4, LONGEST_PIECE = 32 };

struct index_node {
    const uint8_t *text;
    uint32_t length;
    uint32_t child, sibling;
    uint32_t exact, globs; /* lists of entries */
    uint32_t elsewhere;    /* those that start here, but are filed elsewhere */
    uint8_t first_byte;    /* of `text`, which saves a miss of the cache for each sibling */
};

struct index_entry {
    uint32_t number, next;
    uint32_t count; /* of the list from here on */
};

static struct index_node *node_at(const struct pattern_index *index, uint32_t node)
{
    return &BUF_ITEMS(index->nodes, struct index_node)[node];
}

static const struct index_entry *entry_at(const struct pattern_index *index, uint32_t entry)
{
    return &BUF_ITEMS(index->entries, struct index_entry)[entry];
}

struct pattern_index lbi_index_new(struct lb_ctx *ctx)
{
    return (struct pattern_index){
        .nodes = buf_new(ctx), .entries = buf_new(ctx), .by_hash = lbi_pasted_index_new(ctx)};
}

void lbi_index_free(struct pattern_index *index)
{
    lbi_buf_free(&index->nodes);
    lbi_buf_free(&index->entries);
    lbi_pasted_index_free(&index->by_hash);
}

static uint32_t find_child(const struct pattern_index *index, uint32_t parent, uint8_t byte)
{
    uint32_t child = node_at(index, parent)->child;

    while (child != NONE && node_at(index, child)->first_byte != byte)
        child = node_at(index, child)->sibling;
    return child;
}

/* ---- Adding ---- */

/* Room for it has been reserved. */
static uint32_t append_node(struct pattern_index *index, struct index_node node)
{
    const uint32_t number = (uint32_t)BUF_COUNT(index->nodes, struct index_node);

    node.first_byte = node.length > 0 ? node.text[0] : 0;
    lbi_buf_append(&index->nodes, &node, sizeof node);
    return number;
}

/* Leaves the node with the first `length` bytes. A new child takes the rest, and all it had. */
static void split_node(struct pattern_index *index, uint32_t node, uint32_t length)
{
    struct index_node tail = *node_at(index, node);

    tail.text += length;
    tail.length -= length;
    tail.sibling = NONE;
    const uint32_t child = append_node(index, tail);
    struct index_node *head = node_at(index, node);
    head->length = length;
    head->child = child;
    head->exact = head->globs = head->elsewhere = NONE;
}

static uint32_t find_or_make_node(struct pattern_index *index, uint32_t node, struct slice text)
{
    while (text.length > 0) {
        uint32_t child = find_child(index, node, text.data[0]);
        if (child == NONE) {
            child = append_node(index, (struct index_node){.text = text.data,
                                                           .length = (uint32_t)text.length,
                                                           .sibling = node_at(index, node)->child});
            node_at(index, node)->child = child;
            return child;
        }
        const struct index_node *next = node_at(index, child);
        uint32_t shared = 1;
        while (shared < next->length && shared < text.length &&
               next->text[shared] == text.data[shared])
            shared++;
        if (shared < next->length)
            split_node(index, child, shared);
        node = child;
        text = slice_from(text, shared);
    }
    return node;
}

/* For the roots, and for a split and a leaf in each tree. */
static bool make_room(struct pattern_index *index)
{
    if (!lbi_buf_reserve(&index->nodes, 6 * sizeof(struct index_node)) ||
        !lbi_buf_reserve(&index->entries, 3 * sizeof(struct index_entry)))
        return false;
    if (index->nodes.length == 0) {
        lbi_buf_append_zeros(&index->nodes, 2 * sizeof(struct index_node));
        lbi_buf_append_zeros(&index->entries, sizeof(struct index_entry));
    }
    return true;
}

/* Room for it has been reserved. */
static void push(struct pattern_index *index, uint32_t *list, size_t number)
{
    const struct index_entry entry = {(uint32_t)number, *list, entry_at(index, *list)->count + 1};

    *list = (uint32_t)BUF_COUNT(index->entries, struct index_entry);
    lbi_buf_append(&index->entries, &entry, sizeof entry);
}

static uint32_t globs_at_piece(const struct pattern_index *index, struct slice piece)
{
    uint32_t node = INNER_ROOT;

    while (piece.length > 0) {
        node = find_child(index, node, piece.data[0]);
        if (node == NONE)
            return 0;
        const struct slice text =
            slice_make(node_at(index, node)->text, node_at(index, node)->length);
        if (!slice_equal(slice_head(piece, text.length), text))
            return 0;
        piece = slice_from(piece, text.length);
    }
    return entry_at(index, node_at(index, node)->globs)->count;
}

/* Where the literal text that goes on at `at` ends. */
static size_t end_of_literal(struct slice glob, size_t at)
{
    while (at < glob.length && glob.data[at] != '*' && glob.data[at] != '?' &&
           glob.data[at] != '\\')
        at++;
    return at;
}

/* The least used piece of literal text, and of equals the longest; empty if the glob has none. */
static struct slice choose_piece(const struct pattern_index *index, struct slice glob)
{
    struct slice best = slice_of("");
    uint32_t fewest = UINT32_MAX;

    for (size_t start = 0, end = 0; start < glob.length; start = end + 1) {
        end = end_of_literal(glob, start);
        for (size_t at = start; at < end; at += LONGEST_PIECE) {
            const size_t piece_end = (size_t)smaller(at + LONGEST_PIECE, end);
            const size_t length = (size_t)smaller(LONGEST_PIECE, piece_end - start);
            const struct slice piece = slice_range(glob, piece_end - length, piece_end);
            const uint32_t count = globs_at_piece(index, piece);
            if (count < fewest || (count == fewest && piece.length > best.length)) {
                best = piece;
                fewest = count;
            }
        }
    }
    return best;
}

static void add_glob(struct pattern_index *index, struct slice glob, size_t number)
{
    const uint32_t start =
        find_or_make_node(index, ROOT, slice_head(glob, end_of_literal(glob, 0)));
    struct slice piece = slice_of("");

    if (entry_at(index, node_at(index, start)->globs)->count >= FEW_PATTERNS)
        piece = choose_piece(index, glob);
    if (piece.length == 0) {
        push(index, &node_at(index, start)->globs, number);
        return;
    }
    push(index, &node_at(index, start)->elsewhere, number);
    push(index, &node_at(index, find_or_make_node(index, INNER_ROOT, piece))->globs, number);
}

static bool add_text(struct pattern_index *index, struct slice text, bool is_glob, size_t number)
{
    if (!make_room(index))
        return false;
    if (is_glob)
        add_glob(index, text, number);
    else
        push(index, &node_at(index, find_or_make_node(index, ROOT, text))->exact, number);
    return true;
}

/* Any other pasted name may also mean a kernel's bare name, which has no hash. */
static bool means_a_whole_name(const struct pasted_name *pasted)
{
    const struct slice name = pasted->name;

    return pasted->has_parameters || slice_find(name, slice_find(name, 0, '<'), '(') < name.length;
}

static bool add_pasted_name(struct pattern_index *index, const struct pasted_name *pasted,
                            size_t number)
{
    if (!make_room(index))
        return false;
    struct index_node *node = node_at(index, find_or_make_node(index, ROOT, pasted->key));
    const bool stays =
        entry_at(index, node->exact)->count < FEW_PATTERNS || !means_a_whole_name(pasted);

    index->needs_keys = true;
    push(index, stays ? &node->exact : &node->elsewhere, number);
    return stays || lbi_pasted_index_add(&index->by_hash, pasted, number);
}

bool lbi_index_add(struct pattern_index *index, const struct pattern *pattern, size_t number)
{
    const struct pasted_name *pasted = &pattern->pasted;

    if (lbi_pattern_needs_names(pattern))
        index->needs_names = true;
    if (!add_text(index, pattern->compact, !pattern->exact, number))
        return false;
    if (!pasted->name.data)
        return true;
    if (!pasted->is_glob && lbi_pattern_needs_names(pattern))
        return add_pasted_name(index, pasted, number);
    return add_text(index, pasted->key, pasted->is_glob, number);
}

/* ---- Looking up ---- */

/* A walk down the tree along a name, whose blanks do not count. */
struct descent {
    const struct pattern_index *index;
    struct slice name;
    size_t at;
    uint32_t node;
};

enum step {
    STEP_TO_NODE,
    STEP_INTO_NODE, /* the name ends within the text of the node */
    STEP_NOWHERE
};

static struct descent start_descent(const struct pattern_index *index, struct slice name)
{
    return (struct descent){index, name, lbi_text_skip_blanks(name, 0), ROOT};
}

static bool has_ended(const struct descent *descent)
{
    return descent->at == descent->name.length;
}

/* The name has not ended. */
static enum step descend(struct descent *descent)
{
    const struct slice name = descent->name;
    const uint32_t child = find_child(descent->index, descent->node, name.data[descent->at]);

    if (child == NONE)
        return STEP_NOWHERE;
    descent->node = child;
    const struct index_node *node = node_at(descent->index, child);
    for (uint32_t i = 0; i < node->length; i++) {
        if (has_ended(descent))
            return STEP_INTO_NODE;
        if (i > 0 && name.data[descent->at] != node->text[i])
            return STEP_NOWHERE;
        descent->at = lbi_text_skip_blanks(name, descent->at + 1);
    }
    return STEP_TO_NODE;
}

static void collect(const struct pattern_index *index, uint32_t list, struct buf *found)
{
    for (uint32_t entry = list; entry != NONE; entry = entry_at(index, entry)->next) {
        const size_t number = entry_at(index, entry)->number;
        lbi_buf_append(found, &number, sizeof number);
    }
}

static int compare_sizes(const void *a, const void *b)
{
    return compare_numbers(*(const size_t *)a, *(const size_t *)b);
}

static void sort_and_drop_repeats(struct buf *found)
{
    size_t *numbers = BUF_ITEMS(*found, size_t);
    size_t count = 0;

    if (BUF_COUNT(*found, size_t) < 2)
        return;
    lbi_buf_sort(found, sizeof *numbers, compare_sizes);
    for (size_t i = 0; i < BUF_COUNT(*found, size_t); i++)
        if (count == 0 || numbers[i] != numbers[count - 1])
            numbers[count++] = numbers[i];
    found->length = count * sizeof *numbers;
}

/* A long name may hold one piece very often, so repeats must not pile up. */
static void look_within(const struct pattern_index *index, struct slice name, struct buf *found)
{
    if (node_at(index, INNER_ROOT)->child == NONE)
        return;
    for (size_t at = 0; at < name.length; at++) {
        struct descent descent = {index, name, at, INNER_ROOT};
        while (!has_ended(&descent) && descend(&descent) == STEP_TO_NODE)
            collect(index, node_at(index, descent.node)->globs, found);
        if (BUF_COUNT(*found, size_t) > 2 * BUF_COUNT(index->entries, struct index_entry))
            sort_and_drop_repeats(found);
    }
}

/* Passes over the globs at the root, which are the same for every name. */
static void look_up(const struct pattern_index *index, struct slice name, struct buf *found)
{
    struct descent descent = start_descent(index, name);

    while (!has_ended(&descent)) {
        if (descend(&descent) != STEP_TO_NODE)
            return;
        collect(index, node_at(index, descent.node)->globs, found);
    }
    collect(index, node_at(index, descent.node)->exact, found);
}

static void look_up_form(const struct pattern_index *index, struct slice name, struct buf *found)
{
    look_up(index, name, found);
    look_within(index, name, found);
}

static void look_up_names(const struct pattern_index *index, struct names *names, struct buf *found)
{
    static const enum name_form shorter_forms[] = {NAME_BARE, NAME_UNTAGGED};

    lbi_names_demangle(names);
    look_up_form(index, buf_slice(&names->full), found);
    for (size_t i = 0; i < COUNT_OF(shorter_forms); i++) {
        const struct slice name = lbi_names_get(names, shorter_forms[i]);
        if (name.length < names->full.length)
            look_up_form(index, name, found);
    }
    if (!index->needs_keys)
        return;
    look_up(index, lbi_names_get(names, NAME_KEY), found);
    look_up(index, lbi_names_get(names, NAME_BARE_KEY), found);
    if (index->by_hash.lists.count > 0)
        lbi_pasted_index_find(&index->by_hash, names, found);
}

void lbi_index_find(const struct pattern_index *index, struct names *names, struct buf *found)
{
    found->length = 0;
    if (index->nodes.length == 0)
        return;
    collect(index, node_at(index, ROOT)->globs, found);
    look_up_form(index, buf_slice(&names->symbol), found);
    if (index->needs_names && !lbi_names_are_plain(names))
        look_up_names(index, names, found);
    sort_and_drop_repeats(found);
}

/* ---- Names that could not be read ---- */

struct search {
    const struct pattern_index *index;
    index_test *test;
    const void *user;
    struct buf pending; /* uint32_t: nodes that are yet to be searched */
    size_t found;
};

static void search_list(struct search *search, uint32_t list)
{
    for (uint32_t entry = list; entry != NONE && search->found == NO_INDEX;
         entry = entry_at(search->index, entry)->next)
        if (search->test(search->user, entry_at(search->index, entry)->number))
            search->found = entry_at(search->index, entry)->number;
}

/* The patterns that start with the node's text, and need not end there. */
static void search_starts(struct search *search, uint32_t node)
{
    search_list(search, node_at(search->index, node)->globs);
    search_list(search, node_at(search->index, node)->elsewhere);
}

static void queue(struct search *search, uint32_t node)
{
    if (node != NONE)
        lbi_buf_append(&search->pending, &node, sizeof node);
}

/* Searches the node and all below it. */
static void search_below(struct search *search, uint32_t top)
{
    search->pending.length = 0;
    queue(search, top);
    while (search->pending.length > 0 && search->found == NO_INDEX) {
        search->pending.length -= sizeof(uint32_t);
        const uint32_t next =
            BUF_ITEMS(search->pending, uint32_t)[BUF_COUNT(search->pending, uint32_t)];
        const struct index_node *node = node_at(search->index, next);
        search_list(search, node->exact);
        search_starts(search, next);
        if (next != top)
            queue(search, node->sibling);
        queue(search, node->child);
    }
}

static void search_from(struct search *search, struct slice start)
{
    struct descent descent = start_descent(search->index, start);

    while (!has_ended(&descent)) {
        const enum step step = descend(&descent);
        if (step == STEP_INTO_NODE)
            search_below(search, descent.node);
        if (step != STEP_TO_NODE)
            return;
        search_starts(search, descent.node);
    }
    search_below(search, find_child(search->index, descent.node, '<'));
    search_below(search, find_child(search->index, descent.node, ':'));
}

size_t lbi_index_find_longer(const struct pattern_index *index, struct names *names,
                             index_test *test, const void *user)
{
    struct search search = {index, test, user, buf_new(index->nodes.ctx), NO_INDEX};

    if (index->nodes.length == 0)
        return NO_INDEX;
    search_starts(&search, ROOT);
    search_from(&search, lbi_names_get(names, NAME_BARE));
    if (index->needs_keys)
        search_from(&search, lbi_names_get(names, NAME_KEY));
    lbi_buf_free(&search.pending);
    return search.found;
}
