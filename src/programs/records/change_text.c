#include "programs/records/change_text.h"

#include "programs/cli/files.h"
#include "programs/cli/memory.h"
#include "programs/records/bound_text.h"

static void describe_bound(const struct lb_change *change, struct buf *out)
{
    const char *name = change->name;
    const struct value_text before = value_text(change->key, change->before.value);
    const struct value_text after = value_text(change->key, change->after.value);

    if (change->after.presence == LB_UNKNOWN)
        lbi_buf_printf(out, "%s has become a macro argument", name);
    else if (change->after.presence == LB_PRESENT && change->before.presence != LB_PRESENT)
        lbi_buf_printf(out, "it has gained %s %s", name, after.text);
    else if (change->before.presence == LB_UNKNOWN)
        lbi_buf_printf(out, "it has lost %s", name);
    else if (change->after.presence == LB_ABSENT)
        lbi_buf_printf(out, "it has lost %s %s", name, before.text);
    else
        lbi_buf_printf(out, "%s changed from %s to %s", name, before.text, after.text);
}

static void describe_figure(const struct lb_change *change, struct buf *out)
{
    const char *name = change->name;
    const char *unit = lb_field_describe(change->field)->unit;
    const uint32_t before = change->before.value[0];
    const uint32_t after = change->after.value[0];

    if (change->before.presence == LB_ABSENT && change->after.presence == LB_ABSENT)
        lbi_buf_append_text(out, "it needs more than before, and its occupancy is not known");
    else if (change->after.presence == LB_ABSENT)
        lbi_buf_printf(out, "%s was %" PRIu32 "%s, and can no longer be read", name, before, unit);
    else if (change->before.presence == LB_ABSENT)
        lbi_buf_printf(out, "it has %s %" PRIu32 "%s", name, after, unit);
    else
        lbi_buf_printf(out, "%s %s from %" PRIu32 "%s to %" PRIu32 "%s", name,
                       after > before ? "rose" : "fell", before, unit, after, unit);
}

static const char *describe_launch(const struct lb_change *change)
{
    if (change->verdict == LB_BETTER)
        return "a launch fits that did not";
    return change->before.value[0] == 0 ? "it cannot launch" : "another launch does not fit";
}

void change_text(const struct lb_change *change, struct buf *out)
{
    if (change->cause == LB_BOUND)
        describe_bound(change, out);
    else if (change->cause == LB_FIGURE)
        describe_figure(change, out);
    else if (change->cause == LB_LAUNCH)
        lbi_buf_append_text(out, describe_launch(change));
    else
        lbi_buf_append_text(out, "the compiled code for this GPU is gone");
}

void put_plain(struct buf *out, const char *text)
{
    lbi_buf_append_text(out, text);
}

void stack_text(const struct lb_stack_use *stack, void (*put)(struct buf *out, const char *text),
                struct buf *out)
{
    struct buf place = new_buf();

    for (size_t i = 0; i < stack->line_count; i++) {
        const struct lb_spill_line *line = &stack->lines[i];
        place.length = 0;
        lbi_buf_printf(&place, "%s:%" PRIu32, path_last_name(line->file), line->line);
        lbi_buf_append_text(out, i == 0 ? "it spills at " : ", ");
        put(out, lbi_buf_string(&place));
        lbi_buf_printf(out, " (%" PRIu32 ")", line->spills);
    }
    if (stack->remark)
        lbi_buf_printf(out, "%s%s", stack->line_count > 0 ? "; " : "", stack->remark);
    lbi_buf_free(&place);
}
