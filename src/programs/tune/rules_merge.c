/* A new rule takes the place of the tuner's earlier one, so that a later rule of someone else's
 * still overrides it. An earlier rule goes only for an answer that knows as much as it did. */
#include <stdlib.h>

#include "base/text.h"
#include "programs/tune/saving.h"

#define GOAL_WORDS ", for --goal."

struct merger {
    struct tuner *tuner;
    struct rules_text *file;
    struct reporter *reporter; /* NULL for a file of trials */
    struct rule_counts counts;

    /* These are about one group of namesakes. The first two have numbers of rules that select it.
     */
    struct buf on_target, on_any_target;
    size_t earlier; /* the tuner's own rule for it, or NO_INDEX */
};

/* ---- The earlier rule ---- */

static bool is_earlier_rule(const struct namesakes *namesakes, const struct stored_rule *rule)
{
    if (!slice_is(rule->mark.author, namesakes->first->module->back_end->author) ||
        rule->is_replaced || !slice_is(rule->arch, namesakes->first->module->target))
        return false;
    if (slice_is(rule->name, namesakes->names[rule->is_symbol ? FORM_SYMBOL : FORM_SIGNATURE]) &&
        (rule->is_symbol || namesakes->is_exact[FORM_SIGNATURE]))
        return true;
    return !rule->mark.has_checksum && !rule->is_symbol && namesakes->is_exact[FORM_BARE] &&
           slice_is(rule->name, namesakes->names[FORM_BARE]);
}

static void find_rules(struct merger *merger, const struct namesakes *namesakes)
{
    const struct tuned_kernel *kernel = namesakes->first;
    const char *target = kernel->module->target;
    struct lb_rules *rules = merger->file->rules;

    merger->on_target.length = merger->on_any_target.length = 0;
    merger->earlier = NO_INDEX;
    rules_find_numbers(rules, kernel->symbol, target, &merger->on_target);
    rules_find_numbers(rules, kernel->symbol, NULL, &merger->on_any_target);
    FOR_EACH_ITEM (const size_t, number, merger->on_target)
        if (is_earlier_rule(namesakes, rules_text_at(merger->file, *number)))
            merger->earlier = *number;
}

static uint32_t earlier_value(const struct merger *merger, enum lb_key key)
{
    return rules_text_value(merger->file, merger->earlier, key);
}

static bool earlier_strips(const struct merger *merger, enum lb_key key)
{
    return rules_text_strips(merger->file, merger->earlier, key);
}

/* Whether the kernel's bounds are those of the earlier rule, as in a build that used it. */
static bool was_built_with_earlier(const struct merger *merger, const struct tuned_kernel *kernel)
{
    const enum lb_key key = kernel->module->back_end->min_resident_key;
    const uint32_t threads = earlier_value(merger, LB_MAX_THREADS);
    const uint32_t min_resident = earlier_value(merger, key);

    if (merger->earlier == NO_INDEX || (threads > 0 && threads != kernel->own_threads))
        return false;
    if (kernel->has_register_cap && earlier_strips(merger, LB_MAX_REGISTERS))
        return false;
    if (min_resident == 0 && !earlier_strips(merger, key))
        return true;
    return min_resident == kernel->own_min_resident;
}

/* ---- The new rule ---- */

/* A value of 0 strips the key. */
static void add_setting(struct settings *settings, enum lb_key key, uint32_t value)
{
    settings_put(settings, (struct lb_setting){.key = key, .value = {value, 1, 1}});
}

/* Where the input was built with the earlier rule, what that did is no part of the best candidate,
 * and must be done again in the next build. */
static struct settings settings_for(const struct merger *merger, const struct candidate *best)
{
    const struct tuned_kernel *kernel = best->kernel;
    const enum lb_key key = kernel->module->back_end->min_resident_key;
    const bool inherits = was_built_with_earlier(merger, kernel);
    struct settings settings = {0};

    if (sets_thread_bound(best) || (inherits && earlier_value(merger, LB_MAX_THREADS) > 0))
        add_setting(&settings, LB_MAX_THREADS, best->sweep->thread_bound);
    if (best->kind == WITH_MIN_RESIDENT)
        add_setting(&settings, key, best->min_resident);
    else if (strips_min_resident(best) || (inherits && earlier_strips(merger, key)))
        add_setting(&settings, key, 0);
    else if (inherits && earlier_value(merger, key) > 0)
        add_setting(&settings, key, kernel->own_min_resident);
    if (strips_register_cap(best) || (inherits && earlier_strips(merger, LB_MAX_REGISTERS)))
        add_setting(&settings, LB_MAX_REGISTERS, 0);
    else if (inherits && kernel->has_register_cap && earlier_value(merger, LB_MAX_REGISTERS) > 0)
        add_setting(&settings, LB_MAX_REGISTERS, kernel->own_register_cap);
    if (raised_register_cap(best) > 0)
        add_setting(&settings, LB_MAX_REGISTERS, raised_register_cap(best));
    return settings;
}

/* The words of the rule's mark. earlier_origin reads them again in a later run. */
static struct buf words_for(const struct tuner *tuner, const struct candidate *candidate)
{
    const struct tuned_kernel *kernel = candidate->kernel;
    const struct module *module = kernel->module;
    const bool is_trial = candidate != kernel->best;
    char *change = module->back_end->describe_change(original_of(candidate), candidate);
    struct buf words = new_buf();

    lbi_buf_printf(&words, "%s: on %s with %" PRIu32 " threads, %s%s",
                   is_trial ? AUTHOR_TRIAL : module->back_end->author, module->gpu.name,
                   candidate->sweep->config.threads, change,
                   is_trial || tuner->goal == GOAL_CURES ? "." : GOAL_WORDS);
    for (enum caveat caveat = CAVEAT_BLOCK_SIZE; caveat < CAVEAT_COUNT; caveat++)
        if (kernel->caveats[caveat])
            lbi_buf_printf(&words, " %s", results_explain(caveat));
    free(change);
    return words;
}

/* ---- The other rules ---- */

/* The candidates have kept to the file's rules, but the file may have changed since. */
static bool is_contradicted(const struct merger *merger, const struct tuned_kernel *kernel,
                            const struct settings *settings)
{
    FOR_EACH_ITEM (const size_t, number, merger->on_target) {
        const struct stored_rule *rule = rules_text_at(merger->file, *number);
        for (size_t i = 0; i < settings->count && !rule_is_a_tuners(rule); i++) {
            if (!rules_text_contradicts(merger->file, *number, settings->list[i]))
                continue;
            if (merger->reporter)
                report(
                    merger->reporter, LB_WARNING, "no-rule", merger->tuner->rules_path,
                    "no rule is written for '%.200s': its %s would contradict the rule for '%.*s'",
                    kernel_title(kernel), lb_key_name(settings->list[i].key),
                    SLICE_ARGS(rule->name));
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

/* False if it gets none after all. */
static bool write_rule(struct merger *merger, const struct namesakes *namesakes,
                       const struct candidate *candidate)
{
    const struct tuned_kernel *kernel = namesakes->first;
    const struct settings settings = settings_for(merger, candidate);

    if (is_contradicted(merger, kernel, &settings))
        return false;
    const enum name_form form = namesakes->is_exact[FORM_SIGNATURE] ? FORM_SIGNATURE : FORM_SYMBOL;
    struct buf words = words_for(merger->tuner, candidate);
    const struct new_rule rule = {.mark = lbi_buf_string(&words),
                                  .name = namesakes->names[form],
                                  .is_symbol = form == FORM_SYMBOL,
                                  .arch = kernel->module->target,
                                  .settings = settings.list,
                                  .setting_count = settings.count};
    rules_text_put(merger->file, merger->earlier, place_for(merger, kernel->module->target), &rule);
    lbi_buf_free(&words);
    return true;
}

/* ---- Whether the earlier rule stays ---- */

static bool earlier_breaks_a_launch(const struct merger *merger, const struct tuned_kernel *kernel)
{
    const uint32_t threads = earlier_value(merger, LB_MAX_THREADS);

    FOR_EACH_ITEM (const struct launch_config, launch, kernel->launches)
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
        kernel->original.measured.spill_cost > SPILL_TOLERANCE)
        return false;
    return merger->tuner->goal != GOAL_CURES ||
           !lbi_text_contains(earlier_words(merger), GOAL_WORDS);
}

/* Whether a candidate with the earlier rule's bounds was measured, and is as good as the best. */
static bool earlier_is_as_good(const struct merger *merger, const struct tuned_kernel *kernel)
{
    const enum lb_key key = kernel->module->back_end->min_resident_key;
    const struct candidate *best = kernel->best;

    FOR_EACH_CANDIDATE (candidate, best->sweep)
        if (earlier_value(merger, LB_MAX_THREADS) ==
                (sets_thread_bound(candidate) ? best->sweep->thread_bound : 0) &&
            earlier_value(merger, key) == candidate->min_resident &&
            earlier_strips(merger, key) == strips_min_resident(candidate) &&
            earlier_strips(merger, LB_MAX_REGISTERS) == strips_register_cap(candidate))
            return is_usable(candidate) && blocks_of(candidate) >= blocks_of(best) &&
                   candidate->measured.spill_cost <= best->measured.spill_cost + SPILL_TOLERANCE;
    return false;
}

/* The number on one side of the next arrow, as in "registers 206 -> 64". Empty with no arrow. */
static struct slice next_figure(struct slice *words, enum lb_stage side)
{
    static const char arrow[] = " -> ";
    const struct slice text = *words;
    size_t start = lbi_text_search(text, 0, arrow);

    if (start >= text.length)
        return slice_of("");
    *words = slice_from(text, start + strlen(arrow));
    if (side == LB_AFTER)
        start += strlen(arrow);
    size_t end = start;
    while (start > 0 && is_digit(text.data[start - 1]))
        start--;
    while (is_digit(slice_at(text, end)))
        end++;
    return slice_range(text, start, end);
}

/* Compares the registers and the spills. Occupancy depends on the launch too. */
static bool has_figures_of(struct slice words, struct slice own, enum lb_stage side)
{
    for (size_t i = 0; i < 2; i++)
        if (!slice_equal(next_figure(&words, side), next_figure(&own, side)))
            return false;
    return true;
}

/* One rule serves all the GPUs of its target, and all the static kernels of its name. */
enum origin { ORIGIN_THIS_CODE, ORIGIN_OTHER_GPU, ORIGIN_MAYBE_NAMESAKE };

static bool earlier_names_gpu(const struct merger *merger, const struct module *module)
{
    char *gpu = string_printf(": on %s with ", module->gpu.name);
    const bool is_named = lbi_text_contains(earlier_words(merger), gpu);

    free(gpu);
    return is_named;
}

/* What the earlier rule was measured on, as far as its mark tells. */
static enum origin earlier_origin(const struct merger *merger, const struct tuned_kernel *kernel)
{
    const struct slice words = earlier_words(merger);
    const struct tuned_kernel *twin = NULL;

    for (const struct module *module = kernel->module->first_gpu; module; module = module->next_gpu)
        if (earlier_names_gpu(merger, module))
            twin = gpus_twin(kernel, module);
    if (!twin)
        return ORIGIN_OTHER_GPU;
    char *own = twin->module->back_end->describe_change(&twin->original, &twin->original);
    /* The input may have been built without the rule, or with it. */
    const bool is_this_code =
        !twin->reach.may_be_local || has_figures_of(words, slice_of(own), LB_BEFORE) ||
        (twin->own_threads > 0 && has_figures_of(words, slice_of(own), LB_AFTER));
    free(own);
    return is_this_code ? ORIGIN_THIS_CODE : ORIGIN_MAYBE_NAMESAKE;
}

/* Keeps an earlier rule that may serve other code than this run has measured. Returns whether it
 * did. */
static bool keep_for_other_code(struct merger *merger, const struct tuned_kernel *kernel)
{
    if (merger->earlier == NO_INDEX)
        return false;
    const enum origin origin = earlier_origin(merger, kernel);
    const bool breaks_launch = earlier_breaks_a_launch(merger, kernel);
    const bool is_in_the_way = breaks_launch || kernel_would_change(kernel);

    if (origin == ORIGIN_THIS_CODE || (origin == ORIGIN_OTHER_GPU && breaks_launch))
        return false;
    if (earlier_is_as_good(merger, kernel) || (origin == ORIGIN_OTHER_GPU && !is_in_the_way))
        return true;
    if (merger->reporter)
        report(
            merger->reporter, LB_WARNING, "no-rule", merger->tuner->rules_path,
            "the earlier rule for '%.200s' is kept, though this run would %s it: %s",
            kernel_title(kernel), kernel_would_change(kernel) ? "replace" : "remove",
            origin == ORIGIN_OTHER_GPU
                ? "it was measured on another GPU that runs the same code; delete it to tune for "
                  "this one"
                : "it has other figures, so it may be for a static kernel of that name in another "
                  "file; rename one of them, or delete the rule if the kernel has changed");
    if (is_in_the_way)
        merger->counts.misses_a_change = true;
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

/* ---- Merging ---- */

static void merge_group(struct merger *merger, const struct namesakes *namesakes)
{
    const struct tuned_kernel *kernel = namesakes->first;
    struct rule_counts *counts = &merger->counts;
    const enum no_rule reason = no_rule_reason(namesakes);

    /* An earlier rule would do the same harm. */
    if (reason == RULE_IS_POSSIBLE || (reason == NO_RULE_HARM && kernel->best)) {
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
        if (write_rule(merger, namesakes, kernel->best)) {
            counts->written++;
            return;
        }
    }
    counts->impossible++;
    if (merger->earlier != NO_INDEX)
        counts->kept++;
    if (kernel_would_change(kernel) || namesakes->disagree)
        counts->misses_a_change = true;
}

struct rule_counts rules_merge(struct tuner *tuner, const struct buf *groups, size_t trial,
                               struct rules_text *file)
{
    struct merger merger = {tuner, file, trial == 0 ? &tuner->reporter : NULL,
                            .on_target = new_buf(), .on_any_target = new_buf()};

    FOR_EACH_ITEM (const struct namesakes, namesakes, *groups) {
        find_rules(&merger, namesakes);
        if (trial > 0 && trial <= no_rule_trial_count(namesakes) &&
            write_rule(&merger, namesakes, namesakes->first->trials[trial - 1]))
            merger.counts.trials++;
        else
            merge_group(&merger, namesakes);
    }
    lbi_buf_free(&merger.on_target);
    lbi_buf_free(&merger.on_any_target);
    return merger.counts;
}
