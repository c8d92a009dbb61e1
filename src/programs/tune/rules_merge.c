/* A new rule takes the place of the tuner's earlier one, so that a later rule of someone else's
 * still overrides it. An earlier rule goes only for an answer that knows as much as it did. */
#include "programs/tune/rules_merge.h"

#include "base/text.h"
#include "programs/tune/choice.h"
#include "programs/tune/obstacles.h"
#include "programs/tune/origin.h"
#include "programs/tune/results.h"

#define GOAL_WORDS ", for --goal."

enum { MOST_SETTINGS = 3 };

struct merger {
    struct tuner *tuner;
    struct rules_text *file;
    struct rule_counts *counts;
    struct buf words;

    /* These are about one family. Each has numbers of rules that select it. */
    struct buf on_target, on_any_target;
    size_t earlier; /* the tuner's own rule for it, or NO_INDEX */
};

struct settings {
    struct lb_setting list[MOST_SETTINGS];
    size_t count;
};

/* ---- The earlier rule ---- */

static bool is_earlier_rule(const struct merger *merger, const struct family *family,
                            const struct stored_rule *rule)
{
    if (!slice_is(rule->mark.author, merger->tuner->back_end->program) || rule->is_replaced ||
        !slice_is(rule->arch, family->first->module->target))
        return false;
    if (slice_is(rule->name, family->names[rule->is_symbol ? FORM_SYMBOL : FORM_SIGNATURE]) &&
        (rule->is_symbol || family->is_exact[FORM_SIGNATURE]))
        return true;
    return !rule->mark.has_checksum && !rule->is_symbol && family->is_exact[FORM_BARE] &&
           slice_is(rule->name, family->names[FORM_BARE]);
}

static bool find_rules(struct merger *merger, const struct family *family)
{
    const struct tuned_kernel *kernel = family->first;
    const char *target = kernel->module->target;
    struct lb_rules *rules = merger->file->rules;

    merger->on_target.length = merger->on_any_target.length = 0;
    merger->earlier = NO_INDEX;
    rules_find_numbers(rules, kernel->symbol, target[0] ? target : NULL, &merger->on_target);
    rules_find_numbers(rules, kernel->symbol, NULL, &merger->on_any_target);
    FOR_EACH_ITEM (const size_t, number, merger->on_target)
        if (is_earlier_rule(merger, family, rules_text_at(merger->file, *number)))
            merger->earlier = *number;
    return true;
}

static uint32_t earlier_value(const struct merger *merger, enum lb_key key)
{
    return rules_text_value(merger->file, merger->earlier, key);
}

static bool earlier_strips(const struct merger *merger, enum lb_key key)
{
    struct lb_request request = {.size = sizeof request};

    return lb_rules_request(merger->file->rules, merger->earlier, key, &request) == LB_OK &&
           request.setting.strip;
}

/* Whether the kernel's bounds are those of the earlier rule, as in a build that used it. */
static bool was_built_with_earlier(const struct merger *merger, const struct tuned_kernel *kernel)
{
    const enum lb_key budget_key = merger->tuner->back_end->budget_key;
    const uint32_t threads = earlier_value(merger, LB_MAX_THREADS);
    const uint32_t budget = earlier_value(merger, budget_key);

    if (merger->earlier == NO_INDEX || (threads > 0 && threads != kernel->own_threads))
        return false;
    if (kernel->has_register_cap && earlier_strips(merger, LB_MAX_REGISTERS))
        return false;
    if (budget == 0 && !earlier_strips(merger, budget_key))
        return true;
    return budget == kernel->own_budget;
}

/* ---- The new rule ---- */

static void add_setting(struct settings *settings, enum lb_key key, uint32_t value)
{
    settings->list[settings->count++] = (struct lb_setting){key, {value, 1, 1}, value == 0};
}

/* Where the input was built with the earlier rule, what that did is no part of the marked row, and
 * must be done again in the next build. */
static struct settings settings_for(const struct merger *merger, const struct tuned_kernel *kernel)
{
    const enum lb_key budget_key = merger->tuner->back_end->budget_key;
    const bool inherits = was_built_with_earlier(merger, kernel);
    const struct row *best = kernel->best;
    struct settings settings = {0};

    if (row_sets_thread_bound(best) || (inherits && earlier_value(merger, LB_MAX_THREADS) > 0))
        add_setting(&settings, LB_MAX_THREADS, best->search->thread_bound);
    if (best->kind == ROW_WITH_BUDGET)
        add_setting(&settings, budget_key, best->budget);
    else if (row_strips_budget(kernel, best) || (inherits && earlier_strips(merger, budget_key)))
        add_setting(&settings, budget_key, 0);
    else if (inherits && earlier_value(merger, budget_key) > 0)
        add_setting(&settings, budget_key, kernel->own_budget);
    if (row_strips_cap(kernel, best) || (inherits && earlier_strips(merger, LB_MAX_REGISTERS)))
        add_setting(&settings, LB_MAX_REGISTERS, 0);
    return settings;
}

static void write_words(const struct tuner *tuner, const struct tuned_kernel *kernel,
                        struct buf *out)
{
    const struct row *best = kernel->best;

    lbi_buf_printf(out, "%s: on %s with %" PRIu32 " threads, ", tuner->back_end->program,
                   kernel->module->gpu, best->search->block.threads);
    tuner->back_end->describe_change(&best->search->rows[0], best, out);
    lbi_buf_append_text(out, tuner->goal == GOAL_DEFAULT ? "." : GOAL_WORDS);
    for (enum guess guess = GUESS_BLOCK_SIZE; guess < GUESS_COUNT; guess++)
        if (kernel->guesses[guess])
            lbi_buf_printf(out, " %s", results_explain_guess(guess));
}

/* ---- The other rules ---- */

static bool contradicts(const struct rules_text *file, size_t number, struct lb_setting setting)
{
    struct lb_request request = {.size = sizeof request};

    if (setting.key == LB_MAX_THREADS &&
        (rules_text_largest_launch(file, number) > setting.value[0] ||
         rules_text_value(file, number, LB_REQUIRED_THREADS) > 0))
        return true;
    return lb_rules_request(file->rules, number, setting.key, &request) == LB_OK &&
           rules_text_value(file, number, setting.key) != setting.value[0];
}

/* The search has kept to the file's rules, but the file may have changed since. */
static bool is_contradicted(const struct merger *merger, const struct tuned_kernel *kernel,
                            const struct settings *settings)
{
    FOR_EACH_ITEM (const size_t, number, merger->on_target) {
        const struct stored_rule *rule = rules_text_at(merger->file, *number);
        for (size_t i = 0; i < settings->count && !rule_is_a_tuners(rule); i++) {
            if (!contradicts(merger->file, *number, settings->list[i]))
                continue;
            report(merger->tuner->reporter, LB_WARNING, "no-rule", merger->tuner->rules_path,
                   "no rule is written for '%.200s': its %s would contradict the rule for '%.*s'",
                   kernel->label, lb_key_name(settings->list[i].key), SLICE_ARGS(rule->name));
            return true;
        }
    }
    return false;
}

/* At the end, unless it could override a rule there: one for sm_90 also reaches sm_90a. */
static size_t place_for(const struct merger *merger, const char *target)
{
    const size_t *on_target = BUF_ITEMS(merger->on_target, size_t);
    size_t seen = 0;

    FOR_EACH_ITEM (const size_t, number, merger->on_any_target) {
        const struct stored_rule *rule = rules_text_at(merger->file, *number);
        if (seen < BUF_COUNT(merger->on_target, size_t) && on_target[seen] == *number)
            seen++;
        else if (!rule_is_a_tuners(rule) || slice_starts(rule->arch, target))
            return *number;
    }
    return rules_text_count(merger->file);
}

/* ---- Merging ---- */

/* False if it gets none after all. */
static bool write_rule(struct merger *merger, const struct family *family)
{
    const struct tuned_kernel *kernel = family->first;
    const struct settings settings = settings_for(merger, kernel);

    if (is_contradicted(merger, kernel, &settings))
        return false;
    merger->words.length = 0;
    write_words(merger->tuner, kernel, &merger->words);
    const struct new_rule rule = {.mark = lbi_buf_string(&merger->words),
                                  .name = family->names[family->form],
                                  .is_symbol = family->form == FORM_SYMBOL,
                                  .arch = kernel->module->target,
                                  .settings = settings.list,
                                  .setting_count = settings.count};
    rules_text_put(merger->file, merger->earlier, place_for(merger, kernel->module->target), &rule);
    return true;
}

static bool earlier_breaks_a_launch(const struct merger *merger, const struct tuned_kernel *kernel)
{
    const uint32_t threads = earlier_value(merger, LB_MAX_THREADS);

    FOR_EACH_ITEM (const struct block, launch, kernel->launches)
        if (threads > 0 && launch->threads > threads)
            return true;
    return false;
}

static struct slice earlier_words(const struct merger *merger)
{
    return rules_text_at(merger->file, merger->earlier)->mark.words;
}

/* A goal asks for more than the default does, and a cure may need the rules of kernels that -k left
 * out. */
static bool asks_what_earlier_did(const struct merger *merger, const struct tuned_kernel *kernel)
{
    const struct module *module = kernel->module;

    if (BUF_COUNT(module->neighbours, struct neighbour) > module->kernel_count &&
        kernel->standing.measured.spill_cost > SPILL_TOLERANCE)
        return false;
    return merger->tuner->goal != GOAL_DEFAULT ||
           !lbi_text_contains(earlier_words(merger), GOAL_WORDS);
}

/* Whether a row with the earlier rule's bounds was measured, and is as good as the marked one. */
static bool earlier_is_as_good(const struct merger *merger, const struct tuned_kernel *kernel)
{
    const enum lb_key key = merger->tuner->back_end->budget_key;
    const struct row *best = kernel->best;
    const struct search *search = best->search;

    for (const struct row *row = search->rows; row < search->rows + search->row_count; row++)
        if (earlier_value(merger, LB_MAX_THREADS) ==
                (row_sets_thread_bound(row) ? search->thread_bound : 0) &&
            earlier_value(merger, key) == row->budget &&
            earlier_strips(merger, key) == row_strips_budget(kernel, row) &&
            earlier_strips(merger, LB_MAX_REGISTERS) == row_strips_cap(kernel, row))
            return row_is_usable(row) && row->occupancy.blocks >= best->occupancy.blocks &&
                   row->measured.spill_cost <= best->measured.spill_cost + SPILL_TOLERANCE;
    return false;
}

/* Keeps an earlier rule that may serve other code than this run has measured. Returns whether it
 * did. */
static bool keep_for_other_code(struct merger *merger, const struct tuned_kernel *kernel)
{
    if (merger->earlier == NO_INDEX)
        return false;
    const enum origin origin = origin_of(merger->tuner, kernel, earlier_words(merger));
    const bool breaks_launch = earlier_breaks_a_launch(merger, kernel);
    const bool is_in_the_way = breaks_launch || kernel_would_change(kernel);

    if (origin == ORIGIN_THIS_CODE || (origin == ORIGIN_OTHER_GPU && breaks_launch))
        return false;
    if (earlier_is_as_good(merger, kernel) || (origin == ORIGIN_OTHER_GPU && !is_in_the_way))
        return true;
    report(merger->tuner->reporter, LB_WARNING, "no-rule", merger->tuner->rules_path,
           "the earlier rule for '%.200s' is kept, though this run would %s it: %s", kernel->label,
           kernel_would_change(kernel) ? "replace" : "remove",
           origin == ORIGIN_OTHER_GPU
               ? "it was measured on another GPU that runs the same code; delete it to tune for "
                 "this one"
               : "it has other figures, so it may be for a static kernel of that name in another "
                 "file; rename one of them, or delete the rule if the kernel has changed");
    if (is_in_the_way)
        merger->counts->misses_a_change = true;
    return true;
}

static bool should_keep_earlier(const struct merger *merger, const struct tuned_kernel *kernel)
{
    if (merger->earlier == NO_INDEX)
        return false;
    /* It stands as it does only because of that rule. */
    if (was_built_with_earlier(merger, kernel))
        return !kernel_would_change(kernel);
    if (earlier_breaks_a_launch(merger, kernel))
        return false;
    /* A thread bound came from launches, which this run may not have been given. */
    if (kernel_would_change(kernel))
        return !kernel->knows_launches && earlier_value(merger, LB_MAX_THREADS) > 0;
    return !kernel->knows_launches || !asks_what_earlier_did(merger, kernel);
}

static void merge_family(struct merger *merger, const struct family *family)
{
    const struct tuned_kernel *kernel = family->first;
    struct rule_counts *counts = merger->counts;
    const enum obstacle obstacle = obstacle_for(family);

    /* An earlier rule would do the same harm. */
    if (obstacle == NO_OBSTACLE || (obstacle == OBSTACLE_HARM && kernel->best)) {
        if (should_keep_earlier(merger, kernel) || keep_for_other_code(merger, kernel)) {
            counts->kept++;
            return;
        }
        if (!kernel_would_change(kernel)) {
            if (merger->earlier != NO_INDEX) {
                rules_text_remove(merger->file, merger->earlier);
                counts->removed++;
            }
            return;
        }
        if (write_rule(merger, family)) {
            counts->written++;
            return;
        }
    }
    counts->impossible++;
    if (merger->earlier != NO_INDEX)
        counts->kept++;
    if (kernel_would_change(kernel) || family->is_divided)
        counts->misses_a_change = true;
}

bool rules_merge(struct tuner *tuner, const struct buf *families, struct rules_text *file,
                 struct rule_counts *counts)
{
    const struct buf empty = buf_new(tuner->memory);
    struct merger merger = {tuner, file, counts, empty, empty, empty, NO_INDEX};

    FOR_EACH_ITEM (const struct family, family, *families)
        if (find_rules(&merger, family))
            merge_family(&merger, family);
    lbi_buf_free(&merger.words);
    lbi_buf_free(&merger.on_target);
    lbi_buf_free(&merger.on_any_target);
    return tuner_has_memory(tuner);
}
