/* The `change` and `summary` records. */
#include <stdlib.h>

#include "programs/diff/views.h"
#include "programs/records/kernel_json.h"

static json_t *json_kernel(const struct lb_record *record)
{
    if (!record)
        return json_null();
    char *name = name_of_symbol(record->symbol);
    json_t *kernel = kernel_json_new(record, name, true);
    free(name);
    return kernel;
}

static json_t *json_value(const struct lb_change *change, struct lb_bound value)
{
    if (value.presence != LB_PRESENT)
        return json_null();
    return change->cause == LB_BOUND ? kernel_json_bound(change->key, value.value)
                                     : json_count(value.value[0]);
}

/* Of a worse kernel, a change that is not for the worse is no cause. */
static bool is_cause(const struct lb_pair *pair, const struct lb_change *change)
{
    if (pair->verdict == LB_WORSE)
        return change->verdict <= LB_UNCHECKED;
    return pair->verdict != LB_BETTER || change->verdict == LB_BETTER;
}

static void add_causes(json_t *record, const struct lb_pair *pair)
{
    json_t *causes = record_set(record, "causes", json_array());
    bool is_unchecked = false;

    for (size_t i = 0; i < pair->change_count; i++) {
        if (is_cause(pair, pair->changes[i]))
            record_append(causes, json_text(pair->changes[i]->name));
        is_unchecked |= pair->changes[i]->verdict == LB_UNCHECKED;
    }
    if (is_unchecked)
        record_append(causes, json_text("unchecked"));
}

static void add_changes(json_t *record, const struct lb_pair *pair)
{
    json_t *changes = record_set(record, "changes", json_array());

    for (size_t i = 0; i < pair->change_count; i++) {
        const struct lb_change *change = pair->changes[i];
        json_t *object = record_append(changes, json_object());
        record_set(object, "name", json_text(change->name));
        record_set(object, "verdict", json_text(verdict_name(change->verdict)));
        record_set(object, "old", json_value(change, change->before));
        record_set(object, "new", json_value(change, change->after));
    }
}

static void add_stack(json_t *record, const struct lb_stack_use *stack)
{
    json_t *lines = record_set(record, "spill_lines", json_array());

    for (size_t i = 0; stack && i < stack->line_count; i++) {
        json_t *line = record_append(lines, json_object());
        record_set(line, "file", json_text(stack->lines[i].file));
        record_set(line, "line", json_count(stack->lines[i].line));
        record_set(line, "spills", json_count(stack->lines[i].spills));
    }
    record_set(record, "remark", json_text(stack ? stack->remark : NULL));
}

void json_print_pair(const struct lb_pair *pair)
{
    static const char *const sources[] = {
        [LB_AT_LAUNCH] = "launch", [LB_AT_BOUND] = "bound", [LB_AT_DEFAULT] = "default"};
    const struct lb_record *kernel = pair->after ? pair->after : pair->before;
    const bool has_occupancy = pair->percent != LB_NOT_RECORDED;
    char *name = name_of_symbol(kernel->symbol);
    json_t *record = record_new("change");

    record_set(record, "name", json_text(name));
    record_set(record, "arch", json_text(kernel->arch[0] ? kernel->arch : NULL));
    record_set(record, "verdict", json_text(verdict_name(pair->verdict)));
    add_causes(record, pair);
    record_set(record, "guess", json_boolean(pair->is_guess));
    add_changes(record, pair);
    record_set(record, "threads", json_number_if(has_occupancy, pair->threads));
    record_set(record, "threads_from",
               json_text(has_occupancy ? sources[pair->block_source] : NULL));
    add_stack(record, pair->stack);
    record_set(record, "old", json_kernel(pair->before));
    record_set(record, "new", json_kernel(pair->after));
    record_print(record);
    free(name);
}

void json_print_summary(const struct summary *summary)
{
    json_t *record = record_new("summary");

    record_set(record, "compared", json_count(summary->result.paired));
    record_set(record, "compiled", json_count(summary->result.compiled));
    for (enum lb_verdict verdict = LB_WORSE; verdict <= LB_GONE; verdict++)
        if (verdict != LB_UNCHECKED)
            record_set(record, verdict_name(verdict), json_count(summary->of[verdict]));
    record_set(record, "passed_over", json_count(summary->passed_over));
    record_set(record, "whole", json_boolean(summary->is_whole));
    record_print(record);
}
