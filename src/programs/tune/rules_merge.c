/* A new rule takes the place of the tuner's earlier one, so that a later rule of someone else's
 * still overrides it. The other new rules go to the end of the list. */
#include "programs/tune/rules_merge.h"

#include <stdlib.h>

#include "base/text.h"
#include "programs/tune/naming.h"
#include "programs/tune/results.h"
#include "programs/tune/rules_text.h"

struct merger {
    struct tuner *tuner;
    struct rules_text old;
    struct buf families;
    struct table by_name; /* from a target and one of a family's names, to the family */
    bool *is_settled;     /* for each family */
    struct buf key;
    struct buf *out;
    size_t rule_count;
};

/* ---- One rule ---- */

/* Why the family gets no rule, or NULL. */
static const char *obstacle_for(const struct tuner *tuner, const struct family *family)
{
    const struct tuned_kernel *kernel = family->first;

    if (kernel->own_threads == 0 && kernel->has_unknown_launch)
        return "it has no thread bound, and one of its launches has no known size";
    if (kernel->guesses[GUESS_BLOCK_SIZE] && tuner->has_launch_files)
        return "it has neither a thread bound nor a stated launch";
    if (kernel->guesses[GUESS_BLOCK_SIZE])
        return "it has no thread bound, and only you know its block size; give its launches with "
               "--rules, or one --threads value";
    if (kernel->guesses[GUESS_CALLEES])
        return "its registers and spills are not known until it is linked";
    if (!kernel->best)
        return "no candidate can launch";
    if (family->is_divided)
        return "several kernels have this name, and they need different bounds";
    if (kernel->best->kind != ROW_AS_IT_STANDS && family->form == FORM_COUNT)
        return "no name that holds in another checkout reaches only this kernel";
    return NULL;
}

static void start_line(struct merger *merger, const char *text)
{
    lbi_buf_printf(merger->out, "%*s%s", merger->old.indent, "", text);
}

static void end_line(struct merger *merger)
{
    lbi_buf_append_text(merger->out, merger->old.line_end);
}

static void write_quoted(struct buf *out, const char *text)
{
    lbi_buf_append_text(out, "\"");
    for (const char *next = text; *next != '\0'; next++) {
        if (*next == '"' || *next == '\\')
            lbi_buf_append_text(out, "\\");
        lbi_buf_append(out, next, 1);
    }
    lbi_buf_append_text(out, "\"");
}

static void write_comment(struct merger *merger, const struct tuned_kernel *kernel)
{
    const struct row *best = kernel->best;

    start_line(merger, "# ");
    lbi_buf_printf(merger->out, "%s: on %s with %" PRIu32 " threads, ",
                   merger->tuner->back_end->program, kernel->module->gpu,
                   best->search->block.threads);
    merger->tuner->back_end->describe_change(&best->search->rows[0], best, merger->out);
    lbi_buf_append_text(merger->out, ".");
    for (enum guess guess = GUESS_BLOCK_SIZE; guess < GUESS_COUNT; guess++)
        if (kernel->guesses[guess])
            lbi_buf_printf(merger->out, " %s", results_explain_guess(guess));
    end_line(merger);
}

static void write_number(struct merger *merger, enum lb_key key, uint32_t number)
{
    start_line(merger, "  ");
    lbi_buf_printf(merger->out, "%s: %" PRIu32, lb_key_name(key), number);
    end_line(merger);
}

static void write_rule(struct merger *merger, const struct family *family, bool with_thread_bound)
{
    const struct tuned_kernel *kernel = family->first;
    const enum lb_key budget_key = merger->tuner->back_end->budget_key;

    write_comment(merger, kernel);
    start_line(merger, family->form == FORM_SYMBOL ? "- symbol: " : "- kernel: ");
    write_quoted(merger->out, family->names[family->form]);
    end_line(merger);
    if (kernel->module->target[0] != '\0') {
        start_line(merger, "  arch: ");
        lbi_buf_append_text(merger->out, kernel->module->target);
        end_line(merger);
    }
    if (with_thread_bound)
        write_number(merger, LB_MAX_THREADS, kernel->best->search->thread_bound);
    if (kernel->best->kind == ROW_WITH_BUDGET) {
        write_number(merger, budget_key, kernel->best->budget);
    } else if (kernel->own_budget > 0) {
        start_line(merger, "  strip: ");
        lbi_buf_printf(merger->out, "[%s]", lb_key_name(budget_key));
        end_line(merger);
    }
    merger->rule_count++;
}

/* Whether the kernel's bounds are those of the rule, as they are in a build that used it. */
static bool was_built_with(const struct tuned_kernel *kernel, const struct own_rule *rule)
{
    if (rule->threads > 0 && rule->threads != kernel->own_threads)
        return false;
    return rule->budget == kernel->own_budget;
}

static void copy_old(struct merger *merger, size_t start, size_t end)
{
    lbi_buf_append_slice(merger->out, slice_range(merger->old.text, start, end));
}

/* Writes what the family is due, in the place of `earlier`, which may be NULL. */
static void settle(struct merger *merger, const struct family *family,
                   const struct own_rule *earlier)
{
    const struct tuner *tuner = merger->tuner;
    const struct tuned_kernel *kernel = family->first;
    const char *obstacle = obstacle_for(tuner, family);
    const bool owes_its_bounds = earlier && was_built_with(kernel, earlier);

    /* It stands as it does only because of that rule, so the rule has to stay. */
    if (!obstacle && owes_its_bounds && kernel->best->kind == ROW_AS_IT_STANDS) {
        copy_old(merger, earlier->start, earlier->end);
        merger->rule_count++;
        return;
    }
    if (earlier)
        rules_text_copy_comments(&merger->old, earlier, merger->out);
    if (obstacle) {
        report(tuner->reporter, LB_WARNING, "no-rule", tuner->input.name,
               "no rule is written for '%.200s'%s: %s", kernel->label,
               earlier ? ", and its earlier one is removed" : "", obstacle);
        return;
    }
    if (kernel->best->kind == ROW_AS_IT_STANDS)
        return;
    const bool is_new_bound = row_sets_thread_bound(kernel->best);
    if (is_new_bound && !kernel_has_launches(kernel))
        report(tuner->reporter, LB_WARNING, "assumed-launch", tuner->input.name,
               "the rule for '%.200s' breaks any launch of more than %" PRIu32
               " threads, and no launch is stated; give its launches with --rules",
               kernel->label, kernel->best->search->thread_bound);
    write_rule(merger, family, is_new_bound || (owes_its_bounds && earlier->threads > 0));
}

/* ---- The file ---- */

/* Valid until the next call. */
static struct slice key_for(struct merger *merger, struct slice target, struct slice name)
{
    merger->key.length = 0;
    lbi_buf_append_slice(&merger->key, target);
    lbi_buf_append_text(&merger->key, " ");
    lbi_buf_append_slice(&merger->key, name);
    return buf_slice(&merger->key);
}

static bool index_families(struct merger *merger)
{
    struct tuner *tuner = merger->tuner;
    const size_t count = BUF_COUNT(merger->families, struct family);

    merger->is_settled = lbi_ctx_allocate(tuner->memory, count, sizeof *merger->is_settled);
    for (size_t i = 0; i < count; i++) {
        const struct family *family = &BUF_ITEMS(merger->families, struct family)[i];
        for (enum name_form form = FORM_NAME; form < FORM_COUNT; form++) {
            const char *key = lbi_arena_copy(
                &tuner->strings, key_for(merger, slice_of(family->first->module->target),
                                         slice_of(family->names[form])));
            if (!key)
                return false;
            /* Where a C kernel has C++ namesakes, the bare name is its symbol. */
            if (form == FORM_SYMBOL || lbi_table_get(&merger->by_name, slice_of(key)) == NO_INDEX)
                lbi_table_put(&merger->by_name, slice_of(key), i);
        }
    }
    return tuner_has_memory(tuner);
}

/* Returns how far the old text has been dealt with. */
static size_t replace_earlier_rules(struct merger *merger)
{
    size_t done = 0;

    FOR_EACH_ITEM (const struct own_rule, rule, merger->old.own_rules) {
        const size_t index =
            lbi_table_get(&merger->by_name, key_for(merger, rule->arch, rule->name));
        if (index == NO_INDEX)
            continue;
        copy_old(merger, done, rule->start);
        done = rule->end;
        if (merger->is_settled[index])
            rules_text_copy_comments(&merger->old, rule, merger->out);
        else
            settle(merger, &BUF_ITEMS(merger->families, struct family)[index], rule);
        merger->is_settled[index] = true;
    }
    return done;
}

static void write_start_of_list(struct merger *merger)
{
    const char *line_end = merger->old.line_end;

    if (merger->old.text.length == 0)
        lbi_buf_printf(merger->out,
                       "# Written by %s. Occupancy is not speed: time before you keep a rule.%s",
                       merger->tuner->back_end->program, line_end);
    if (!lbi_document_root(&merger->old.document))
        lbi_buf_printf(merger->out, "version: 1%s", line_end);
    lbi_buf_printf(merger->out, "%*srules:%s", merger->old.top_indent, "", line_end);
}

static void write_file(struct merger *merger, struct buf *out, struct buf *added)
{
    const struct rules_text *old = &merger->old;

    merger->out = out;
    size_t done = replace_earlier_rules(merger);
    merger->out = added;
    if (!old->has_list)
        write_start_of_list(merger);
    for (size_t i = 0; i < BUF_COUNT(merger->families, struct family); i++)
        if (!merger->is_settled[i])
            settle(merger, &BUF_ITEMS(merger->families, struct family)[i], NULL);
    merger->out = out;
    if (added->length > 0) {
        if (old->cut < old->cut_end) {
            copy_old(merger, done, old->cut);
            done = old->cut_end;
        }
        copy_old(merger, done, old->insert_at);
        done = old->insert_at;
        if (out->length > 0 && !slice_ends(buf_slice(out), "\n"))
            end_line(merger);
        lbi_buf_append_slice(out, buf_slice(added));
    }
    copy_old(merger, done, old->text.length);
}

bool rules_merge(struct tuner *tuner, struct slice old_text, struct buf *out, size_t *rule_count)
{
    struct merger merger = {.tuner = tuner,
                            .families = buf_new(tuner->memory),
                            .by_name = {.ctx = tuner->memory},
                            .key = buf_new(tuner->memory)};
    struct buf added = buf_new(tuner->memory);
    bool ok =
        rules_text_read(&merger.old, tuner->memory, tuner->reporter, tuner->rules_path, old_text);

    if (ok)
        ok = naming_find_families(tuner, &merger.families);
    if (ok)
        ok = index_families(&merger);
    if (ok)
        write_file(&merger, out, &added);
    *rule_count = merger.rule_count;
    rules_text_free(&merger.old);
    lbi_buf_free(&merger.families);
    lbi_table_free(&merger.by_name);
    lbi_buf_free(&merger.key);
    lbi_buf_free(&added);
    free(merger.is_settled);
    return ok && tuner_has_memory(tuner);
}
