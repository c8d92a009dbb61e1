/* Merges the winning rules into a rules file. Their mark tells a later tuner that they are settled.
 */
#include <stdlib.h>

#include "programs/time/timing.h"

const struct build *winners_fastest(struct build *const *builds, size_t kernel)
{
    const struct build *fastest = NULL;

    for (; *builds; builds++) {
        const struct trial_rule *rule = build_change(*builds, kernel);
        const struct result result = result_at(&(*builds)->results, kernel);
        if (rule && rule->is_proposal && result.verdict == FASTER &&
            (!fastest || result.ns < result_at(&fastest->results, kernel).ns))
            fastest = *builds;
    }
    return fastest;
}

struct writer {
    struct timing *timing;
    const struct buf *winners;
    const char *path;
    size_t written;
};

static bool is_for_same_code(const struct stored_rule *a, const struct stored_rule *b)
{
    return a->is_symbol == b->is_symbol && slice_equal(a->name, b->name) &&
           slice_equal(a->arch, b->arch);
}

/* The timed build may have had bounds from the earlier rule, which must outlive it. */
static void inherit(struct trial_rule *rule, const struct rules_text *file, size_t earlier)
{
    const size_t own_count = rule->setting_count;
    struct lb_request request;

    for (enum lb_key key = LB_MAX_THREADS; lb_key_name(key); key++) {
        bool is_set = false;
        for (size_t i = 0; i < own_count; i++)
            is_set |= rule->settings[i].key == key;
        if (!is_set && rules_text_request(file, earlier, key, &request) &&
            rules_text_value(file, earlier, key) == rule->built[key])
            rule->settings[rule->setting_count++] = request.setting;
    }
}

/* `numbers` are of the rules that select the kernel on the winner's GPU. */
static bool is_contradicted(const struct writer *writer, const struct rules_text *file,
                            const struct buf *numbers, const struct winner *winner,
                            const struct trial_rule *rule)
{
    FOR_EACH_ITEM (const size_t, number, *numbers) {
        const struct stored_rule *other = rules_text_at(file, *number);
        for (size_t i = 0; i < rule->setting_count && !trial_may_replace(other); i++) {
            if (!rules_text_contradicts(file, *number, rule->settings[i]))
                continue;
            report(writer->timing->reporter, LB_WARNING, "no-rule", writer->path,
                   "no rule is written for '%.200s': its %s would contradict the rule for '%.*s'",
                   timed_kernel_title(winner->kernel), lb_key_name(rule->settings[i].key),
                   SLICE_ARGS(other->name));
            return true;
        }
    }
    return false;
}

/* At the end, unless it would override a rule there: one for sm_90 also reaches sm_90a. */
static size_t place_for(const struct rules_text *file, const char *name, const char *arch)
{
    struct buf numbers = new_buf();
    size_t place = rules_text_count(file);

    rules_find_numbers(file->rules, name, NULL, &numbers);
    FOR_EACH_ITEM (const size_t, number, numbers) {
        const struct slice other = rules_text_at(file, *number)->arch;
        if (slice_starts(other, arch) && !slice_is(other, arch))
            place = (size_t)smaller(place, *number);
    }
    lbi_buf_free(&numbers);
    return place;
}

static char *words_for(const struct timing *timing, const struct winner *winner, const char *arch)
{
    const struct result *result = &winner->result;
    const char *gpu = timing->gpu.name[0] != '\0' ? timing->gpu.name : arch;
    char before[TIME_TEXT_BYTES];
    char after[TIME_TEXT_BYTES];

    if (timing->product && rules_can_hold(timing->product))
        gpu = timing->product;
    return string_printf(AUTHOR_TIME ": on %.100s, %s%s -> %s, in the median of %zu runs.",
                         gpu[0] != '\0' ? gpu : "a GPU that the traces do not name",
                         result->verdict == SLOWER ? "best with no new bound; its cure gave " : "",
                         time_format(result->base_ns, before), time_format(result->ns, after),
                         result->runs);
}

static bool write_winner(const struct writer *writer, struct rules_text *file,
                         const struct winner *winner)
{
    const char *traced_name = winner->kernel->traced_name;
    struct trial_rule rule = *winner->rule;
    char *name = string_of(rule.stored->name);
    char *arch = string_of(rule.stored->arch);
    char *words = words_for(writer->timing, winner, arch);
    struct buf numbers = new_buf();
    size_t earlier = NO_INDEX;

    if (winner->result.verdict == SLOWER)
        rule.setting_count = 0;
    rules_find_numbers(file->rules, traced_name, arch[0] != '\0' ? arch : NULL, &numbers);
    FOR_EACH_ITEM (const size_t, number, numbers)
        if (trial_may_replace(rules_text_at(file, *number)) &&
            is_for_same_code(rules_text_at(file, *number), rule.stored))
            earlier = *number;
    inherit(&rule, file, earlier);

    const bool ok = !is_contradicted(writer, file, &numbers, winner, &rule);
    /* A rule needs a key, and with no min_blocks to lower this one does nothing. */
    const struct new_rule text = {.mark = words,
                                  .name = name,
                                  .is_symbol = rule.stored->is_symbol,
                                  .arch = arch,
                                  .settings = rule.settings,
                                  .setting_count = rule.setting_count,
                                  .more_lines = rule.setting_count == 0 ? "  clamp: true\n" : NULL};
    if (ok)
        rules_text_put(file, earlier, place_for(file, traced_name, arch), &text);
    /* The keys of any further one would add to the winner's. */
    FOR_EACH_ITEM (const size_t, number, numbers) {
        const struct stored_rule *other = rules_text_at(file, *number);
        if (ok && !other->is_replaced && trial_may_replace(other) &&
            is_for_same_code(other, rule.stored))
            rules_text_remove(file, *number);
    }
    lbi_buf_free(&numbers);
    free(name);
    free(arch);
    free(words);
    return ok;
}

static enum exit_status merge(void *user, struct rules_text *file)
{
    struct writer *writer = user;

    FOR_EACH_ITEM (const struct winner, winner, *writer->winners)
        if (write_winner(writer, file, winner))
            writer->written++;
    return EXIT_CLEAN;
}

enum exit_status winners_write(struct timing *timing, const struct buf *winners, const char *path)
{
    struct writer writer = {timing, winners, path, 0};
    const enum exit_status status =
        rules_update_run(&(struct rules_update){.reporter = timing->reporter,
                                                .path = path,
                                                .heading = "# Written by launchbounds time.\n",
                                                .merge = merge,
                                                .user = &writer});

    if (status != EXIT_CLEAN)
        return status;
    report(timing->reporter, LB_NOTE, "edit", path, "wrote %zu timed rule%s%s", writer.written,
           plural(writer.written), winners->length == 0 ? ": no trial has won" : "");
    return writer.written == BUF_COUNT(*winners, struct winner) ? EXIT_CLEAN : EXIT_FINDING;
}
