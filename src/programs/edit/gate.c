/* Most kernels of a build are just as they were saved. Each of those is settled as it is read, and
 * only counted. The rest are kept until the end, when pairing.c finds their partners. */
#include "programs/edit/gate.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/stream.h"
#include "programs/cli/input.h"
#include "programs/cli/json.h"
#include "programs/cli/memory.h"
#include "programs/edit/pairing.h"
#include "programs/edit/signature.h"

/* Of each kind. One more architecture in a build makes every kernel new. */
enum { MOST_NOTES = 10 };

static size_t saved_count(const struct gate *gate)
{
    return BUF_COUNT(gate->baseline.kernels, struct snapshot);
}

static struct snapshot *saved_at(const struct gate *gate, size_t index)
{
    return &BUF_ITEMS(gate->baseline.kernels, struct snapshot)[index];
}

static void index_symbols(struct gate *gate)
{
    gate->next_of_symbol = lbi_ctx_allocate(gate->ctx, saved_count(gate), sizeof(size_t));
    if (!gate->next_of_symbol)
        return;
    for (size_t i = saved_count(gate); i-- > 0;) {
        const struct slice symbol = slice_of(saved_at(gate, i)->symbol);
        if (!lbi_table_exchange(&gate->by_symbol, symbol, i, &gate->next_of_symbol[i]))
            return;
    }
}

static enum lb_status load(struct gate *gate, struct input *input)
{
    const struct lb_input from = input_for_library(input);
    struct stream stream;

    ctx_start_call(gate->ctx);
    bool ok = lbi_stream_open(&stream, gate->ctx, &from);
    if (ok)
        ok = lbi_stream_load(&stream, LIMIT_BASELINE);
    if (ok)
        ok = baseline_read(&gate->baseline, gate->ctx, gate->file, stream.window);
    if (ok)
        index_symbols(gate);
    lbi_stream_close(&stream);
    return input_confirm(input, gate->ctx->status);
}

enum exit_status gate_open(struct gate *gate, const char *path)
{
    enum exit_status status = EXIT_TROUBLE;
    struct input input;

    gate->ctx = must(lb_ctx_new(report_diag, gate->reporter));
    gate->by_symbol.ctx = gate->ctx;
    gate->strings.ctx = gate->ctx;
    gate->changed = buf_new(gate->ctx);
    if (input_open(&input, gate->reporter, path, false)) {
        gate->file = input.name;
        status = exit_status_of(load(gate, &input));
    }
    input_close(&input);
    return status;
}

void gate_close(struct gate *gate)
{
    baseline_free(&gate->baseline);
    lbi_table_free(&gate->by_symbol);
    free(gate->next_of_symbol);
    lbi_buf_free(&gate->changed);
    lbi_arena_free(&gate->strings);
    lb_ctx_free(gate->ctx);
}

/* `earlier` is the same field of the kernel before, which mostly serves. */
static const char *keep(struct gate *gate, const char *text, const char *earlier)
{
    if (!text)
        return NULL;
    if (earlier && strcmp(text, earlier) == 0)
        return earlier;
    return lbi_arena_copy(&gate->strings, slice_of(text));
}

/* As a baseline would hold it, so that text which is not UTF-8 finds its partner too. */
static const char *keep_as_saved(struct gate *gate, const char *text, const char *earlier)
{
    if (earlier && strcmp(text, earlier) == 0)
        return earlier;
    json_t *string = json_text(text);
    const char *kept = keep(gate, json_string_value(string), NULL);
    if (!string)
        lbi_diag_no_memory(gate->ctx);
    json_decref(string);
    return kept;
}

static void count_pair(struct gate *gate, const struct snapshot *saved)
{
    gate->counts.paired++;
    if (saved->measures.is_compiled)
        gate->counts.compiled++;
}

static bool is_like(const struct snapshot *saved, const struct lb_kernel *kernel,
                    const struct measures *measures)
{
    return strcmp(saved->arch, lb_kernel_arch(kernel)) == 0 &&
           strcmp(saved->format, lb_kernel_format(kernel)) == 0 &&
           measures_are_equal(&saved->measures, measures);
}

/* Takes a saved kernel that is just like this one out of its list; NULL if there is none. The head
 * of a list stays in it, which spares the table a change. */
static struct snapshot *take_like(struct gate *gate, const struct lb_kernel *kernel,
                                  const struct measures *measures)
{
    const size_t head = lbi_table_get(&gate->by_symbol, slice_of(lb_kernel_symbol(kernel)));

    if (head == NO_INDEX)
        return NULL;
    if (!saved_at(gate, head)->is_unchanged && is_like(saved_at(gate, head), kernel, measures))
        return saved_at(gate, head);
    for (size_t *link = &gate->next_of_symbol[head]; *link != NO_INDEX;
         link = &gate->next_of_symbol[*link]) {
        struct snapshot *saved = saved_at(gate, *link);
        if (is_like(saved, kernel, measures)) {
            *link = gate->next_of_symbol[*link];
            return saved;
        }
    }
    return NULL;
}

static void keep_changed(struct gate *gate, const struct lb_kernel *kernel,
                         const struct measures *measures)
{
    static const struct snapshot none;
    const size_t count = BUF_COUNT(gate->changed, struct snapshot);
    const struct snapshot *last =
        count > 0 ? &BUF_ITEMS(gate->changed, struct snapshot)[count - 1] : &none;
    struct snapshot now = {.place = *lb_kernel_location(kernel), .measures = *measures};

    now.format = keep(gate, lb_kernel_format(kernel), last->format);
    now.arch = keep_as_saved(gate, lb_kernel_arch(kernel), last->arch);
    now.symbol = keep_as_saved(gate, lb_kernel_symbol(kernel), last->symbol);
    now.place.file = keep(gate, now.place.file, last->place.file);
    now.place.member = keep(gate, now.place.member, last->place.member);
    if (ctx_can_go_on(gate->ctx))
        lbi_buf_append(&gate->changed, &now, sizeof now);
}

void gate_add(struct gate *gate, const struct lb_kernel *kernel)
{
    const struct measures measures = measures_of(kernel);
    struct snapshot *like = take_like(gate, kernel, &measures);

    if (!like) {
        keep_changed(gate, kernel, &measures);
        return;
    }
    like->is_unchanged = true;
    count_pair(gate, like);
}

/* "'SIGNATURE' (FORMAT for ARCH) ", and then the rest. An error also points into the baseline. */
PRINTF_LIKE(5, 6)
static void kernel_report(struct gate *gate, enum lb_severity severity, const char *id,
                          const struct snapshot *kernel, const char *format, ...)
{
    char rest[DIAG_MESSAGE_BYTES];
    char raw[2 * DIAG_MESSAGE_BYTES];
    char message[2 * DIAG_MESSAGE_BYTES];
    va_list arguments;
    char *signature = signature_of(kernel->symbol);
    const char *name = signature ? signature : kernel->symbol;

    if (!signature)
        gate->reporter->lost_output = true;
    va_start(arguments, format);
    (void)vsnprintf(rest, sizeof rest, format, arguments);
    va_end(arguments);
    (void)snprintf(raw, sizeof raw, "'%.1000s%s' (%.20s%s%.100s) %s", name,
                   strlen(name) > 1000 ? "..." : "", kernel->format, kernel->arch[0] ? " for " : "",
                   kernel->arch, rest);
    free(signature);
    lb_escape(raw, message, sizeof message);
    const struct lb_diag note = {
        .severity = LB_NOTE,
        .id = id,
        .message = "it was saved here; if the change is intended, save a new baseline",
        .location = kernel->partner ? &kernel->partner->place : NULL};
    report_diag(gate->reporter,
                &(struct lb_diag){.severity = severity,
                                  .id = id,
                                  .message = message,
                                  .location = &kernel->place,
                                  .next_note = severity == LB_ERROR ? &note : NULL});
}

struct joined {
    char text[DIAG_MESSAGE_BYTES];
};

static struct joined join_changes(const struct changes *changes, enum change_kind kind)
{
    struct joined joined = {""};

    for (size_t i = 0; i < changes->count; i++) {
        const size_t length = strlen(joined.text);
        if (changes->list[i].kind == kind)
            (void)snprintf(joined.text + length, sizeof joined.text - length, "%s%s",
                           length > 0 ? "; " : "", changes->list[i].text);
    }
    return joined;
}

static bool is_shown(const struct gate *gate, size_t notes_of_its_kind)
{
    return gate->prints_all_notes || notes_of_its_kind <= MOST_NOTES;
}

static enum exit_status judge_pair(struct gate *gate, const struct snapshot *now)
{
    enum exit_status status = EXIT_CLEAN;
    struct changes changes;

    snapshots_compare(now->partner, now, &changes);
    if (changes_include(&changes, CHANGE_WORSE)) {
        kernel_report(gate, LB_ERROR, "regression", now, "is worse than the baseline: %s",
                      join_changes(&changes, CHANGE_WORSE).text);
        status = EXIT_FINDING;
    }
    if (changes_include(&changes, CHANGE_UNKNOWN)) {
        kernel_report(gate, LB_ERROR, "unchecked", now, "cannot be compared: %s",
                      join_changes(&changes, CHANGE_UNKNOWN).text);
        status = EXIT_FINDING;
    }
    if (status != EXIT_CLEAN)
        return status;
    if (changes_include(&changes, CHANGE_IMPLIED)) {
        gate->counts.implied++;
        if (is_shown(gate, gate->counts.implied))
            kernel_report(gate, LB_NOTE, "unchecked", now, "is compared only in part: %s",
                          join_changes(&changes, CHANGE_IMPLIED).text);
    }
    if (changes_include(&changes, CHANGE_BETTER)) {
        gate->counts.improved++;
        if (is_shown(gate, gate->counts.improved))
            kernel_report(gate, LB_NOTE, "regression", now, "has improved: %s",
                          join_changes(&changes, CHANGE_BETTER).text);
    }
    return status;
}

static enum exit_status judge_input(struct gate *gate)
{
    struct gate_counts *counts = &gate->counts;
    enum exit_status status = EXIT_CLEAN;

    for (size_t i = 0; i < BUF_COUNT(gate->changed, struct snapshot); i++) {
        const struct snapshot *now = &BUF_ITEMS(gate->changed, struct snapshot)[i];
        if (!now->partner) {
            counts->added++;
            if (is_shown(gate, counts->added))
                kernel_report(gate, LB_NOTE, "regression", now, "is new: the baseline lacks it");
            continue;
        }
        count_pair(gate, now->partner);
        status = exit_worse(status, judge_pair(gate, now));
    }
    return status;
}

static void note_removed(struct gate *gate)
{
    for (size_t i = 0; i < saved_count(gate); i++) {
        const struct snapshot *saved = saved_at(gate, i);
        if (saved->partner || saved->is_unchanged)
            continue;
        gate->counts.removed++;
        if (is_shown(gate, gate->counts.removed))
            kernel_report(gate, LB_NOTE, "regression", saved, "is gone: the input lacks it");
    }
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

static bool baseline_has_compiled_code(const struct gate *gate)
{
    for (size_t i = 0; i < saved_count(gate); i++)
        if (saved_at(gate, i)->measures.is_compiled)
            return true;
    return false;
}

static enum exit_status check_something_was_compared(struct gate *gate)
{
    if (gate->counts.paired == 0) {
        report(gate->reporter, LB_ERROR, "unchecked", gate->file,
               "nothing was compared: no kernel of the input has the name, parameters, format and "
               "architecture of one in the baseline");
        return EXIT_FINDING;
    }
    if (gate->counts.compiled == 0 && baseline_has_compiled_code(gate)) {
        report(gate->reporter, LB_ERROR, "unchecked", gate->file,
               "no figure was compared: the input has none of the baseline's compiled kernels");
        return EXIT_FINDING;
    }
    return EXIT_CLEAN;
}

enum exit_status gate_judge(struct gate *gate)
{
    ctx_start_call(gate->ctx);
    if (!pair_kernels(gate->ctx, &gate->baseline.kernels, &gate->changed))
        return EXIT_TROUBLE;
    const enum exit_status status = judge_input(gate);
    if (gate->sees_all_kernels)
        note_removed(gate);
    note_unshown(gate);
    return exit_worse(status, check_something_was_compared(gate));
}
