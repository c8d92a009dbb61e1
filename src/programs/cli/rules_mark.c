#include "programs/cli/rules_mark.h"

#include "base/text.h"

/* FNV-1a, of 32 bits. */
#define HASH_START 2166136261U
#define HASH_PRIME 16777619U

/* Takes the text, and a NUL behind it. */
static uint32_t hash_text(uint32_t hash, struct slice text)
{
    for (size_t at = 0; at <= text.length; at++)
        hash = (hash ^ slice_at(text, at)) * HASH_PRIME;
    return hash;
}

static uint32_t hash_node(uint32_t hash, const struct node *node)
{
    if (node->kind == NODE_SCALAR)
        return hash_text(hash, node->text);
    for (const struct node *child = node_first(node); child; child = node_next(child))
        hash = hash_node(hash, child);
    return hash_text(hash, slice_of(""));
}

uint32_t mark_sum_of_rule(const struct node *rule)
{
    uint32_t sum = 0;

    for (const struct node *key = node_first(rule); key; key = node_next_key(key))
        sum += hash_node(hash_node(HASH_START, key), node_value(key));
    return sum;
}

uint32_t mark_sum_of_entry(const char *key, const char *value)
{
    return hash_text(hash_text(HASH_START, slice_of(key)), slice_of(value));
}

void mark_append(struct buf *out, struct slice words, uint32_t sum_of_rule)
{
    lbi_buf_append_text(out, "# ");
    lbi_buf_append_slice(out, words);
    lbi_buf_printf(out, " [%08" PRIx32 "]", sum_of_rule + hash_text(HASH_START, words));
}

bool rule_has_only_keys(const struct node *rule, const char *const *keys)
{
    size_t entries = 0;

    for (; *keys; keys++)
        if (lbi_node_find(rule, *keys))
            entries++;
    return 2 * entries == rule->child_count;
}

static bool is_mark_of_version_0_2(struct slice words, const struct node *rule)
{
    static const char *const keys[] = {"kernel",     "symbol",       "arch",  "max_threads",
                                       "min_blocks", "waves_per_eu", "strip", NULL};

    return (slice_starts(words, "ptx-tune: on ") || slice_starts(words, "amdgpu-tune: on ")) &&
           slice_ends(words, ".") && rule_has_only_keys(rule, keys);
}

struct mark mark_read(struct slice line, const struct node *rule)
{
    const struct mark none = {.author = slice_of("")};
    const size_t tail = strlen(" [12345678");
    struct slice words = lbi_text_trim(line);
    uint64_t checksum = 0;

    if (!slice_take_prefix(&words, "# "))
        return none;
    if (is_mark_of_version_0_2(words, rule))
        return (struct mark){slice_head(words, slice_find(words, 0, ':')), words, false};
    if (!slice_take_suffix(&words, "]") || words.length <= tail)
        return none;
    struct slice digits = slice_from(words, words.length - tail);
    words.length -= tail;
    if (!slice_take_prefix(&digits, " [") || !lbi_text_digits(digits, 16, &checksum) ||
        checksum != mark_sum_of_rule(rule) + hash_text(HASH_START, words))
        return none;
    return (struct mark){slice_head(words, slice_find(words, 0, ':')), words, true};
}
