#include "programs/edit/gate.h"

#include <stdlib.h>

#include "programs/cli/input.h"
#include "programs/cli/labels.h"
#include "programs/cli/memory.h"
#include "programs/records/change_text.h"
#include "programs/records/saved.h"

/* Of each kind. One more architecture in a build makes every kernel new. */
enum { MOST_NOTES = 10 };

static enum lb_status add_saved(void *user, const char *name, struct slice text)
{
    return saved_side_add(user, name, text);
}

enum exit_status gate_open(struct gate *gate, const char *path, struct lb_rules *rules,
                           enum lb_vendor vendor)
{
    const struct lb_options options = {.size = sizeof options, .vendor = vendor};
    struct saved_side side = {must(lb_diff_new()), LB_BEFORE, rules, &options, gate->reporter};
    enum exit_status status = EXIT_TROUBLE;
    struct input input;

    gate->diff = side.diff;
    if (input_open(&input, gate->reporter, path, false)) {
        gate->file = input.name;
        status = exit_status_of(input_use_whole(&input, LIMIT_LISTING, add_saved, &side));
    }
    input_close(&input);
    return status;
}

void gate_close(struct gate *gate)
{
    lb_diff_free(gate->diff);
}

/* Any other failure is the run's, which reports it. */
void gate_add(struct gate *gate, struct lb_kernel *kernel)
{
    if (lb_diff_add_kernel(gate->diff, LB_AFTER, kernel) == LB_ERR_MEMORY)
        out_of_memory();
}

static bool has_change(const struct lb_pair *pair, enum lb_verdict verdict)
{
    for (size_t i = 0; i < pair->change_count; i++)
        if (pair->changes[i]->verdict == verdict)
            return true;
    return false;
}

/* An error lists only the changes that fail it, and the new bounds that may have caused them. */
static void describe_changes(const struct lb_pair *pair, struct buf *out)
{
    const char *separator = ": ";

    for (size_t i = 0; i < pair->change_count; i++) {
        const struct lb_change *change = pair->changes[i];
        if (pair->verdict == LB_WORSE && change->verdict > LB_UNCHECKED &&
            change->cause != LB_BOUND)
            continue;
        lbi_buf_append_text(out, separator);
        change_text(change, out);
        if (change->cause == LB_FIGURE && change->field == LB_FIELD_PERCENT)
            lbi_buf_printf(out, " at %" PRIu32 " threads", pair->threads);
        separator = "; ";
    }
    if (pair->stack) {
        lbi_buf_append_text(out, separator);
        stack_text(pair->stack, put_plain, out);
    }
}

static const char *predicate_of(const struct lb_pair *pair)
{
    static const char *const words[] = {[LB_BETTER] = "has improved",
                                        [LB_CHANGED] = "has changed",
                                        [LB_NEW] = "is new: the baseline lacks it",
                                        [LB_GONE] = "is gone: the input lacks it"};

    if (pair->verdict != LB_WORSE)
        return words[pair->verdict];
    if (!pair->before)
        return "is new, and fails";
    return has_change(pair, LB_WORSE) ? "is worse than the baseline" : "cannot be compared";
}

/* An error also points into the baseline. */
static void report_pair(const struct gate *gate, const struct lb_pair *pair)
{
    const struct lb_record *kernel = pair->after ? pair->after : pair->before;
    const bool is_error = pair->verdict == LB_WORSE;
    const char *id = is_error && !has_change(pair, LB_WORSE) ? "unchecked" : "regression";
    char *name = signature_of_symbol(kernel->symbol);
    const struct lb_location saved_at = {
        .file = gate->file, .line = pair->before ? pair->before->saved_line : 0, .column = 1};
    struct buf text = new_buf();

    lbi_buf_printf(&text, "'%.1000s%s' (%.20s%s%.100s) %s%s", name,
                   strlen(name) > 1000 ? "..." : "", kernel->format, kernel->arch[0] ? " for " : "",
                   kernel->arch, predicate_of(pair),
                   pair->is_guess ? ", if its pairing is guessed right" : "");
    describe_changes(pair, &text);
    char *message = escaped_copy(lbi_buf_string(&text));
    const struct lb_diag note = {
        .severity = LB_NOTE,
        .id = id,
        .message = pair->before
                       ? "it was saved here; if the change is intended, save a new baseline"
                       : "if that is intended, save a new baseline",
        .location = &saved_at};
    report_diag(gate->reporter,
                &(struct lb_diag){.severity = is_error ? LB_ERROR : LB_NOTE,
                                  .id = id,
                                  .message = message,
                                  .location = pair->after ? kernel->location : &saved_at,
                                  .next_note = is_error ? &note : NULL});
    free(message);
    free(name);
    lbi_buf_free(&text);
}

static void judge_pair(void *user, const struct lb_pair *pair)
{
    struct gate *gate = user;
    size_t of_its_kind = ++gate->counts.of[pair->verdict];

    if (pair->verdict == LB_WORSE)
        of_its_kind = pair->after ? 0 : ++gate->without_code;
    if (gate->prints_all_notes || of_its_kind <= MOST_NOTES)
        report_pair(gate, pair);
    else
        gate->unshown++;
}

enum exit_status gate_judge(struct gate *gate)
{
    struct lb_diff_result result = {.size = sizeof result};

    if (lb_diff_finish(gate->diff, judge_pair, gate, &result) != LB_OK)
        out_of_memory();
    gate->counts.paired = (size_t)result.paired;
    gate->counts.compiled = (size_t)result.compiled;
    if (gate->unshown > 0)
        report(gate->reporter, LB_NOTE, "regression", gate->file,
               "kernels that are not shown: %zu; -v shows them all", gate->unshown);
    if (result.unchecked)
        report(gate->reporter, LB_ERROR, "unchecked", gate->file, "%s", result.unchecked);
    return result.unchecked || gate->counts.of[LB_WORSE] > 0 ? EXIT_FINDING : EXIT_CLEAN;
}
