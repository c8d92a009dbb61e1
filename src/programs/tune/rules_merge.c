/* A new rule takes the place of the tuner's earlier one, so that a later rule of someone else's
 * still overrides it. The other new rules go to the end of the list. */
#include "programs/tune/rules_merge.h"

#include <stdlib.h>

#include "programs/cli/yaml_string.h"
#include "programs/tune/obstacles.h"
#include "programs/tune/results.h"
#include "programs/tune/rules_text.h"

struct merger {
    struct tuner *tuner;
    struct rules_text old;
    struct buf families;
    struct table by_name; /* from a target and one of a family's names, to the family */
    bool *had_rule;       /* for each family: the old text has a rule of the tuner's for it */
    struct buf key;
    struct buf *out;
    struct rule_counts counts;
};

/* ---- One rule ---- */

static void start_line(struct merger *merger, const char *text)
{
    lbi_buf_printf(merger->out, "%*s%s", merger->old.indent, "", text);
}

static void end_line(struct merger *merger)
{
    lbi_buf_append_text(merger->out, merger->old.line_end);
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

/* Where the input was built with an earlier rule, `inherited` is that rule, and else NULL. What it
 * did is then no part of the marked row, and must be done again in the next build. */
static void write_rule(struct merger *merger, const struct family *family,
                       const struct own_rule *inherited)
{
    const struct tuned_kernel *kernel = family->first;
    const struct row *best = kernel->best;
    const enum lb_key budget_key = merger->tuner->back_end->budget_key;

    write_comment(merger, kernel);
    start_line(merger, family->form == FORM_SYMBOL ? "- symbol: " : "- kernel: ");
    yaml_append_quoted(merger->out, family->names[family->form]);
    end_line(merger);
    if (kernel->module->target[0] != '\0') {
        start_line(merger, "  arch: ");
        lbi_buf_append_text(merger->out, kernel->module->target);
        end_line(merger);
    }
    if (row_sets_thread_bound(best) || (inherited && inherited->threads > 0))
        write_number(merger, LB_MAX_THREADS, best->search->thread_bound);
    if (best->kind == ROW_WITH_BUDGET) {
        write_number(merger, budget_key, best->budget);
    } else if (row_strips_budget(kernel, best) || (inherited && inherited->strips_budget)) {
        start_line(merger, "  strip: ");
        lbi_buf_printf(merger->out, "[%s]", lb_key_name(budget_key));
        end_line(merger);
    }
}

/* Whether the kernel's bounds are those of the rule, as they are in a build that used it. */
static bool was_built_with(const struct tuned_kernel *kernel, const struct own_rule *rule)
{
    if (rule->threads > 0 && rule->threads != kernel->own_threads)
        return false;
    if (rule->budget == 0 && !rule->strips_budget)
        return true;
    return rule->budget == kernel->own_budget;
}

static void copy_old(struct merger *merger, size_t start, size_t end)
{
    lbi_buf_append_slice(merger->out, slice_range(merger->old.text, start, end));
}

/* Writes the family's rule, if it gets one, in the place of `earlier`, which may be NULL. */
static void update_rule(struct merger *merger, const struct family *family,
                        const struct own_rule *earlier)
{
    const struct tuned_kernel *kernel = family->first;
    const bool is_possible = obstacle_for(family) == NO_OBSTACLE;
    const struct own_rule *inherited = earlier && was_built_with(kernel, earlier) ? earlier : NULL;

    /* It stands as it does only because of that rule, so the rule has to stay. */
    if (is_possible && inherited && !kernel_would_change(kernel)) {
        copy_old(merger, inherited->start, inherited->end);
        merger->counts.kept++;
        return;
    }
    if (earlier)
        rules_text_copy_comments(&merger->old, earlier, merger->out);
    if (is_possible && kernel_would_change(kernel)) {
        write_rule(merger, family, inherited);
        merger->counts.written++;
        return;
    }
    if (!is_possible)
        merger->counts.impossible++;
    if (earlier)
        merger->counts.removed++;
}

/* ---- The file ---- */

static bool index_families(struct merger *merger)
{
    struct tuner *tuner = merger->tuner;
    const size_t count = BUF_COUNT(merger->families, struct family);

    merger->had_rule = lbi_ctx_allocate(tuner->memory, count, sizeof *merger->had_rule);
    for (size_t i = 0; i < count; i++) {
        const struct family *family = &BUF_ITEMS(merger->families, struct family)[i];
        for (enum name_form form = FORM_NAME; form < FORM_COUNT; form++) {
            const char *key = lbi_arena_copy(
                &tuner->strings, naming_key(&merger->key, slice_of(family->first->module->target),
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
            lbi_table_get(&merger->by_name, naming_key(&merger->key, rule->arch, rule->name));
        if (index == NO_INDEX)
            continue;
        copy_old(merger, done, rule->start);
        done = rule->end;
        if (merger->had_rule[index])
            rules_text_copy_comments(&merger->old, rule, merger->out);
        else
            update_rule(merger, &BUF_ITEMS(merger->families, struct family)[index], rule);
        merger->had_rule[index] = true;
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
        if (!merger->had_rule[i])
            update_rule(merger, &BUF_ITEMS(merger->families, struct family)[i], NULL);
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

bool rules_merge(struct tuner *tuner, struct slice old_text, struct buf *out,
                 struct rule_counts *counts)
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
    if (ok) {
        write_file(&merger, out, &added);
        obstacles_report(tuner, &merger.families);
    }
    *counts = merger.counts;
    rules_text_free(&merger.old);
    lbi_buf_free(&merger.families);
    lbi_table_free(&merger.by_name);
    lbi_buf_free(&merger.key);
    lbi_buf_free(&added);
    free(merger.had_rule);
    return ok && tuner_has_memory(tuner);
}
