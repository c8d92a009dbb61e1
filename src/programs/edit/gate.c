#include "programs/edit/gate.h"

#include <stdlib.h>

#include "base/stream.h"
#include "programs/cli/input.h"
#include "programs/cli/labels.h"
#include "programs/cli/memory.h"
#include "programs/edit/baseline.h"
#include "programs/edit/bound_text.h"

/* Of each kind. One more architecture in a build makes every kernel new. */
enum { MOST_NOTES = 10 };

/* The gate gives the diff whole records in the right order, so only memory can fail it. */
static void require(enum lb_status status)
{
    if (status != LB_OK)
        out_of_memory();
}

static void add_saved(void *user, const struct lb_record *record)
{
    const struct gate *gate = user;
    require(lb_diff_add(gate->diff, LB_BEFORE, record));
}

static void pass_on_error(void *user, const struct lb_diag *diag)
{
    const struct gate *gate = user;
    report_diag(gate->reporter, diag);
}

static enum lb_status load(struct gate *gate, struct input *input)
{
    const struct lb_input from = input_for_library(input);
    struct lb_ctx *read_errors = base_context_new(report_diag, gate->reporter);
    struct stream stream;

    const bool ok = lbi_stream_open(&stream, read_errors, &from) &&
                    lbi_stream_load(&stream, LIMIT_BASELINE) &&
                    baseline_read(gate->file, stream.window,
                                  &(struct baseline_sink){add_saved, pass_on_error, gate});
    lbi_stream_close(&stream);
    free(read_errors);
    return input_confirm(input, ok ? LB_OK : LB_ERR_INPUT);
}

enum exit_status gate_open(struct gate *gate, const char *path)
{
    enum exit_status status = EXIT_TROUBLE;
    struct input input;

    gate->diff = must(lb_diff_new());
    if (input_open(&input, gate->reporter, path, false)) {
        gate->file = input.name;
        status = exit_status_of(load(gate, &input));
    }
    input_close(&input);
    return status;
}

void gate_close(struct gate *gate)
{
    lb_diff_free(gate->diff);
}

void gate_add(struct gate *gate, const struct lb_kernel *kernel)
{
    struct lb_record record = {.size = sizeof record};

    (void)lb_kernel_record(kernel, LB_BEFORE, &record);
    require(lb_diff_add(gate->diff, LB_AFTER, &record));
}

static void describe_bound(const struct lb_change *change, struct buf *out)
{
    const char *name = lb_key_name(change->key);
    const struct value_text before = value_text(change->key, change->before.value);
    const struct value_text after = value_text(change->key, change->after.value);

    if (change->before.presence == LB_ABSENT)
        lbi_buf_printf(out, "it has gained %s %s", name, after.text);
    else if (change->before.presence == LB_UNKNOWN)
        lbi_buf_printf(out, "it has lost %s", name);
    else if (change->after.presence == LB_ABSENT)
        lbi_buf_printf(out, "it has lost %s %s", name, before.text);
    else if (change->after.presence == LB_UNKNOWN)
        lbi_buf_printf(out, "%s was %s, and is a macro argument here", name, before.text);
    else
        lbi_buf_printf(out, "%s changed from %s to %s", name, before.text, after.text);
}

static void describe_figure(const struct lb_change *change, struct buf *out)
{
    const struct lb_field_info *field = lb_field_describe(change->field);
    const char *name = change->field == LB_FIELD_PERCENT ? "occupancy" : field->name;
    const uint32_t before = change->before.value[0];
    const uint32_t after = change->after.value[0];

    if (change->after.presence == LB_ABSENT)
        lbi_buf_printf(out, "the baseline has %s %" PRIu32 ", and the input has no figure%s", name,
                       before, change->verdict == LB_IMPLIED ? "; its stack has not grown" : "");
    else
        lbi_buf_printf(out, "%s %s from %" PRIu32 "%s to %" PRIu32 "%s", name,
                       after > before ? "rose" : "fell", before, field->unit, after, field->unit);
}

static void describe_other_block(const struct lb_change *change, struct buf *out)
{
    lbi_buf_printf(out, "the baseline's occupancy is for %" PRIu32 " threads, and this run's ",
                   change->before.value[0]);
    if (change->after.presence == LB_ABSENT)
        lbi_buf_append_text(out, "is not known");
    else
        lbi_buf_printf(out, "for %" PRIu32, change->after.value[0]);
    lbi_buf_append_text(out, change->verdict == LB_IMPLIED
                                 ? "; its registers and shared memory have not grown"
                                 : "; save and check with the same launches");
}

/* A message that lists the changes with one verdict. */
struct sentence {
    enum lb_verdict verdict;
    struct buf text;
    size_t changes;
};

static void add_change(void *user, const struct lb_change *change)
{
    struct sentence *sentence = user;

    if (change->verdict != sentence->verdict)
        return;
    lbi_buf_append_text(&sentence->text, sentence->changes++ == 0 ? ": " : "; ");
    if (change->cause == LB_BOUND)
        describe_bound(change, &sentence->text);
    else if (change->cause == LB_FIGURE)
        describe_figure(change, &sentence->text);
    else
        describe_other_block(change, &sentence->text);
}

/* "'SIGNATURE' (FORMAT for ARCH) WHAT", and then the changes with that verdict. An error also
 * points into the baseline. */
static void report_pair(struct gate *gate, const struct lb_pair *pair, enum lb_verdict verdict,
                        const char *what)
{
    const struct lb_record *kernel = pair->after ? pair->after : pair->before;
    const bool is_error = verdict & (LB_WORSE | LB_UNCHECKED);
    const char *id = verdict & (LB_UNCHECKED | LB_IMPLIED) ? "unchecked" : "regression";
    struct sentence sentence = {verdict, new_buf(), 0};
    char *name = signature_of_symbol(kernel->symbol);

    lbi_buf_printf(&sentence.text, "'%.1000s%s' (%.20s%s%.100s) %s", name,
                   strlen(name) > 1000 ? "..." : "", kernel->format, kernel->arch[0] ? " for " : "",
                   kernel->arch, what);
    if (pair->before && pair->after)
        lb_record_compare(pair->before, pair->after, add_change, &sentence);
    char *message = escaped_copy(lbi_buf_string(&sentence.text));
    const struct lb_diag note = {
        .severity = LB_NOTE,
        .id = id,
        .message = "it was saved here; if the change is intended, save a new baseline",
        .location = pair->before ? pair->before->location : NULL};
    report_diag(gate->reporter, &(struct lb_diag){.severity = is_error ? LB_ERROR : LB_NOTE,
                                                  .id = id,
                                                  .message = message,
                                                  .location = kernel->location,
                                                  .next_note = is_error ? &note : NULL});
    gate->has_failed |= is_error;
    free(message);
    free(name);
    lbi_buf_free(&sentence.text);
}

static bool is_shown(const struct gate *gate, size_t notes_of_its_kind)
{
    return gate->prints_all_notes || notes_of_its_kind <= MOST_NOTES;
}

static void judge_changes(struct gate *gate, const struct lb_pair *pair)
{
    const unsigned verdicts = lb_record_compare(pair->before, pair->after, NULL, NULL);

    if (verdicts & LB_WORSE)
        report_pair(gate, pair, LB_WORSE, "is worse than the baseline");
    if (verdicts & LB_UNCHECKED)
        report_pair(gate, pair, LB_UNCHECKED, "cannot be compared");
    if (verdicts & (LB_WORSE | LB_UNCHECKED))
        return;
    if ((verdicts & LB_IMPLIED) && is_shown(gate, ++gate->counts.implied))
        report_pair(gate, pair, LB_IMPLIED, "is compared only in part");
    if ((verdicts & LB_BETTER) && is_shown(gate, ++gate->counts.improved))
        report_pair(gate, pair, LB_BETTER, "has improved");
}

/* An old copy may have taken the saved kernel, and left the one that matters to pass as new. */
static bool is_worse_copy(const struct gate *gate, const struct lb_pair *pair)
{
    return gate->reads_directory && pair->namesake &&
           (lb_record_compare(pair->namesake, pair->after, NULL, NULL) & LB_WORSE);
}

/* A kernel that is new or gone gets a note, as one that has improved does. */
static void judge_pair(void *user, const struct lb_pair *pair)
{
    struct gate *gate = user;

    if (pair->before && pair->after)
        judge_changes(gate, pair);
    else if (is_worse_copy(gate, pair))
        report_pair(gate, &(struct lb_pair){.before = pair->namesake, .after = pair->after},
                    LB_WORSE, "has more copies than in the baseline, and this one is worse");
    else if (pair->after && is_shown(gate, ++gate->counts.added))
        report_pair(gate, pair, LB_BETTER, "is new: the baseline lacks it");
    else if (pair->before && gate->sees_all_kernels && is_shown(gate, ++gate->counts.removed))
        report_pair(gate, pair, LB_BETTER, "is gone: the input lacks it");
}

static void note_unshown(struct gate *gate)
{
    const struct gate_counts *counts = &gate->counts;
    const size_t kinds[] = {counts->improved, counts->added, counts->removed, counts->implied};
    size_t unshown = 0;

    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (!is_shown(gate, kinds[i]))
            unshown += kinds[i] - MOST_NOTES;
    if (unshown > 0)
        report(gate->reporter, LB_NOTE, "regression", gate->file,
               "notes that are not shown: %zu; -v shows them all", unshown);
}

enum exit_status gate_judge(struct gate *gate)
{
    struct lb_diff_result result = {.size = sizeof result};

    require(lb_diff_finish(gate->diff, judge_pair, gate, &result));
    gate->counts.paired = (size_t)result.paired;
    gate->counts.compiled = (size_t)result.compiled;
    note_unshown(gate);
    if (result.paired == 0)
        report(gate->reporter, LB_ERROR, "unchecked", gate->file,
               "nothing was compared: no kernel of the input has the name, parameters, format and "
               "architecture of one in the baseline");
    else if (result.compiled == 0 && result.compiled_before > 0)
        report(gate->reporter, LB_ERROR, "unchecked", gate->file,
               "no figure was compared: the input has none of the baseline's compiled kernels");
    else if (!gate->has_failed)
        return EXIT_CLEAN;
    return EXIT_FINDING;
}
