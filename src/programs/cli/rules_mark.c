/* Writes and reads marks, and gives them to the files of version 0.2. */
#include "base/text.h"
#include "programs/cli/rules.h"
#include "programs/cli/words.h"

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

uint32_t mark_checksum(struct slice text)
{
    return hash_text(HASH_START, text);
}

static uint32_t hash_node(uint32_t hash, const struct node *node)
{
    if (node->kind == NODE_SCALAR)
        return hash_text(hash, node->text);
    for (const struct node *child = node_first(node); child; child = node_next(child))
        hash = hash_node(hash, child);
    return hash_text(hash, slice_of(""));
}

/* The sum over the rule's entries. Their order, layout, quotes and comments do not count. */
static uint32_t sum_of_rule(const struct node *rule)
{
    uint32_t sum = 0;

    for (const struct node *key = node_first(rule); key; key = node_next_key(key))
        sum += hash_node(hash_node(HASH_START, key), node_value(key));
    return sum;
}

static void append_with_sum(struct buf *out, const char *words, uint32_t sum)
{
    lbi_buf_printf(out, "# %s [%08" PRIx32 "]", words, sum + mark_checksum(slice_of(words)));
}

void mark_append(struct buf *out, const char *words, const struct node *rule)
{
    append_with_sum(out, words, sum_of_rule(rule));
}

/* `keys` ends with NULL. */
static bool rule_has_only_keys(const struct node *rule, const char *const *keys)
{
    size_t entries = 0;

    for (; *keys; keys++)
        if (lbi_node_find(rule, *keys))
            entries++;
    return 2 * entries == rule->child_count;
}

static bool is_mark_of_version_0_2(struct slice words, const struct node *rule)
{
    return (slice_starts(words, "ptx-tune: on ") || slice_starts(words, "amdgpu-tune: on ")) &&
           slice_ends(words, ".") &&
           rule_has_only_keys(rule, WORDS("kernel", "symbol", "arch", "max_threads", "min_blocks",
                                          "waves_per_eu", "strip"));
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
        checksum != sum_of_rule(rule) + mark_checksum(words))
        return none;
    return (struct mark){slice_head(words, slice_find(words, 0, ':')), words, true};
}

/* ---- Files of version 0.2 of kernel-launches ---- */

#define OLD_VERB "# Written"
#define NEW_VERB "# Saved"

struct upgrade {
    const struct rules_text *file;
    struct buf *out;
    size_t done;
};

static void copy_up_to(struct upgrade *upgrade, size_t end)
{
    lbi_buf_append_slice(upgrade->out, slice_range(upgrade->file->text, upgrade->done, end));
    upgrade->done = end;
}

static bool has_count_on_each_launch(const struct rules_text *file, size_t number)
{
    struct lb_launch launch = {.size = sizeof launch};
    size_t index = 0;

    for (; lb_rules_launch(file->rules, number, index, &launch) == LB_OK; index++)
        if (launch.count == 0)
            return false;
    return index > 0;
}

static bool looks_unedited(const struct rules_text *file, size_t number)
{
    const struct stored_rule *rule = rules_text_at(file, number);
    const struct node *bound = lbi_node_find(rule->node, "max_threads");
    uint64_t threads = 0;

    if (!rule_has_only_keys(rule->node, WORDS("kernel", "symbol", "max_threads", "launches")) ||
        !slice_is(slice_range(file->text, rule->start, rule->node->start), "  - "))
        return false;
    return !bound || (lbi_text_digits(bound->text, 10, &threads) &&
                      threads == rules_text_largest_launch(file, number));
}

static void upgrade_rule(struct upgrade *upgrade, size_t number)
{
    const struct rules_text *file = upgrade->file;
    const struct stored_rule *rule = rules_text_at(file, number);
    const struct node *launches = lbi_node_find_key(rule->node, "launches");
    const uint32_t sum_of_traced =
        hash_text(hash_text(HASH_START, slice_of("traced")), slice_of("true"));

    if (!launches || lbi_node_find(rule->node, "traced") || !has_count_on_each_launch(file, number))
        return;
    if (looks_unedited(file, number)) {
        copy_up_to(upgrade, rule->start);
        lbi_buf_append_text(upgrade->out, "  ");
        append_with_sum(upgrade->out, "kernel-launches", sum_of_rule(rule->node) + sum_of_traced);
        lbi_buf_append_text(upgrade->out, file->line_end);
    }
    copy_up_to(upgrade, launches->start);
    if (rule->node->flow)
        lbi_buf_append_text(upgrade->out, "traced: true, ");
    else
        lbi_buf_printf(upgrade->out, "traced: true%s%*s", file->line_end, (int)launches->column,
                       "");
}

bool rules_text_upgrade(const struct rules_text *file, struct buf *out)
{
    struct upgrade upgrade = {file, out, 0};

    if (!slice_starts(lbi_text_without_mark(file->text),
                      OLD_VERB " by kernel-launches. A trace is a sample"))
        return false;
    copy_up_to(&upgrade, slice_find(file->text, 0, '#'));
    lbi_buf_append_text(out, NEW_VERB);
    upgrade.done += strlen(OLD_VERB);
    for (size_t number = 0; number < rules_text_count(file); number++)
        upgrade_rule(&upgrade, number);
    copy_up_to(&upgrade, file->text.length);
    return true;
}
