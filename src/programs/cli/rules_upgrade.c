#include "programs/cli/rules_upgrade.h"

#include "base/text.h"

#define OLD_VERB "# Written"
#define NEW_VERB "# Saved"

struct upgrade {
    const struct rules_text *file;
    struct buf *out;
    size_t done;
};

bool rules_upgrade_is_due(const struct rules_text *file)
{
    return slice_starts(lbi_text_without_mark(file->text),
                        OLD_VERB " by kernel-launches. A trace is a sample");
}

static void copy_to(struct upgrade *upgrade, size_t end)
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
    static const char *const keys[] = {"kernel", "symbol", "max_threads", "launches", NULL};
    const struct stored_rule *rule = rules_text_at(file, number);
    const struct node *bound = lbi_node_find(rule->node, "max_threads");
    uint64_t threads = 0;

    if (!rule_has_only_keys(rule->node, keys) ||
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

    if (!launches || lbi_node_find(rule->node, "traced") || !has_count_on_each_launch(file, number))
        return;
    if (looks_unedited(file, number)) {
        copy_to(upgrade, rule->start);
        lbi_buf_append_text(upgrade->out, "  ");
        mark_append(upgrade->out, slice_of("kernel-launches"),
                    mark_sum_of_rule(rule->node) + mark_sum_of_entry("traced", "true"));
        lbi_buf_append_text(upgrade->out, file->line_end);
    }
    copy_to(upgrade, launches->start);
    if (rule->node->flow)
        lbi_buf_append_text(upgrade->out, "traced: true, ");
    else
        lbi_buf_printf(upgrade->out, "traced: true%s%*s", file->line_end, (int)launches->column,
                       "");
}

void rules_upgrade(const struct rules_text *file, struct buf *out)
{
    struct upgrade upgrade = {file, out, 0};

    copy_to(&upgrade, slice_find(file->text, 0, '#'));
    lbi_buf_append_text(out, NEW_VERB);
    upgrade.done += strlen(OLD_VERB);
    for (size_t number = 0; number < rules_text_count(file); number++)
        upgrade_rule(&upgrade, number);
    copy_to(&upgrade, file->text.length);
}
