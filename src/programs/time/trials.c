/* Ties a kernel's time to the rule that it was built with. */
#include <stdlib.h>

#include "programs/cli/directory.h"
#include "programs/cli/edit_file.h"
#include "programs/cli/sources.h"
#include "programs/time/timing.h"

/* ---- Reading ---- */

/* As a cure, or as a trial. */
static bool is_from_tuner(const struct stored_rule *rule)
{
    return rule_is_a_tuners(rule) || slice_is(rule->mark.author, AUTHOR_TRIAL);
}

bool trial_may_replace(const struct stored_rule *rule)
{
    return is_from_tuner(rule) || slice_is(rule->mark.author, AUTHOR_TIME);
}

static void read_rule(const struct rules_text *file, size_t number, struct trial_rule *rule)
{
    struct lb_request request;

    rule->stored = rules_text_at(file, number);
    rule->is_plain = (!rule->stored->has_arch || rule->stored->arch.length > 0) &&
                     !lbi_node_find(rule->stored->node, "force");
    for (enum lb_key key = LB_MAX_THREADS; lb_key_name(key); key++) {
        if (!rules_text_request(file, number, key, &request))
            continue;
        const uint32_t *value = request.setting.value;
        const bool is_one_number = (value[1] == 1 || value[1] == LB_NO_MAXIMUM) && value[2] == 1;
        rule->settings[rule->setting_count++] = request.setting;
        if (request.if_unset || !(request.setting.strip || is_one_number))
            rule->is_plain = false;
    }
}

void trial_free(struct trial *trial)
{
    if (!trial)
        return;
    for (size_t i = 0; trial->rules && i < rules_text_count(&trial->file); i++)
        free(trial->rules[i].signature);
    free(trial->rules);
    rules_text_free(&trial->file);
    lbi_buf_free(&trial->text);
    free(trial);
}

struct trial *trial_read(struct reporter *reporter, const char *path, bool takes_own)
{
    struct trial *trial = allocate(1, sizeof *trial);
    struct input input;

    *trial = (struct trial){.path = path, .text = new_buf()};
    const bool ok = input_open(&input, reporter, path, false) && rules_load(&input, &trial->text) &&
                    rules_text_read(&trial->file, reporter, path, buf_slice(&trial->text));
    input_close(&input);
    if (!ok) {
        trial_free(trial);
        return NULL;
    }
    trial->rules = allocate(rules_text_count(&trial->file) + 1, sizeof *trial->rules);
    /* In a file that was written by hand, every rule is on trial. */
    bool is_by_hand = true;
    FOR_EACH_ITEM (const struct stored_rule, stored, trial->file.stored)
        is_by_hand &= !is_from_tuner(stored);
    for (size_t i = 0; i < rules_text_count(&trial->file); i++) {
        struct trial_rule *rule = &trial->rules[i];
        read_rule(&trial->file, i, rule);
        rule->is_proposal = is_from_tuner(rule->stored) ||
                            (takes_own && is_by_hand && rule->stored->mark.author.length == 0);
    }
    return trial;
}

/* ---- What the rules select in a build ---- */

struct matcher {
    struct trial *trial;
    struct reporter errors;
    struct lb_rules *rules;
};

static void match_kernel(void *user, struct lb_kernel *kernel)
{
    struct trial *trial = ((struct matcher *)user)->trial;
    struct buf numbers = new_buf();
    uint32_t value[3];

    rules_find_numbers(trial->file.rules, lb_kernel_symbol(kernel), lb_kernel_rule_arch(kernel),
                       &numbers);
    FOR_EACH_ITEM (const size_t, number, numbers) {
        struct trial_rule *rule = &trial->rules[*number];
        if (!rule->signature)
            rule->signature = string_copy(lb_kernel_signature(kernel));
        else if (strcmp(rule->signature, lb_kernel_signature(kernel)) != 0)
            rule->selects_several = true;
        for (enum lb_key key = LB_MAX_THREADS; lb_key_name(key); key++)
            if (lb_kernel_bound(kernel, LB_BEFORE, key, value) == LB_PRESENT)
                rule->built[key] = value[0];
    }
    lbi_buf_free(&numbers);
}

static enum exit_status match_file(void *user, const char *path, unsigned flags,
                                   struct lb_result *result)
{
    struct matcher *matcher = user;
    const struct lb_options options = {
        .size = sizeof options, .flags = flags, .on_kernel = match_kernel, .user = user};
    struct file_job job = {.path = path, .inspect_only = true};
    const enum lb_status status = edit_file(&job, matcher->rules, &options, &matcher->errors);

    *result = job.result;
    return exit_status_of(status);
}

static bool match_all(struct trial *trial, const struct reporter *reporter, struct lb_rules *rules,
                      const char *path, unsigned flags)
{
    struct matcher matcher = {trial, *reporter, rules};
    struct directory_visit visit = {
        .reporter = &matcher.errors, .read = match_file, .user = &matcher};
    struct lb_result result;

    matcher.errors.quiet = true;
    if (is_directory(path))
        return directory_visit(&visit, path) == EXIT_CLEAN;
    return match_file(&matcher, path, flags, &result) == EXIT_CLEAN;
}

bool trial_match(struct trial *trial, struct reporter *reporter, const char *path)
{
    struct lb_ctx *library = rules_context_new(reporter);
    struct lb_rules *no_rules = must(lb_rules_new(library));
    const bool ok = match_all(trial, reporter, no_rules, path, LB_FOR_COMPARING);

    lb_rules_free(no_rules);
    lb_ctx_free(library);
    return ok;
}

bool trial_audit(struct trial *trial, struct reporter *reporter, const char *path)
{
    struct lb_ctx *library = rules_context_new(reporter);
    struct lb_rules *rules = must(lb_rules_new(library));

    /* The file may also have the rules of other programs. */
    lb_ctx_set_warning(library, "no-unused-rule");
    lb_rules_set_flags(rules, LB_AUDIT);
    const bool ok = sources_read_rules(rules, reporter, trial->path) == EXIT_CLEAN &&
                    match_all(trial, reporter, rules, path, LB_CHECK);
    lb_rules_free(rules);
    lb_ctx_free(library);
    return ok;
}

/* ---- The rule behind a time ---- */

enum { OTHER_GPU = -1, ANY_GPU = 0 };

/* A GPU runs the newest code that it can, so the rule of the highest rank reached it. */
static int64_t rank_of(const struct trial_rule *rule, const struct lb_gpu *ran)
{
    struct lb_gpu gpu = {.size = sizeof gpu};
    char *arch = string_of(rule->stored->arch);
    const bool can_tell = ran->name[0] != '\0' && lb_gpu_describe(arch, &gpu) == LB_OK;

    free(arch);
    if (!can_tell)
        return ANY_GPU;
    if (gpu.vendor != ran->vendor)
        return OTHER_GPU;
    if (gpu.vendor == LB_AMD)
        return strcmp(gpu.name, ran->name) == 0 ? 1 : OTHER_GPU;
    if (gpu.number > ran->number || (gpu.suffix == 'a' && gpu.number != ran->number))
        return OTHER_GPU;
    return gpu.number;
}

const struct trial_rule *trial_find(const struct trial *trial, const struct timing *timing,
                                    size_t kernel, const char **doubt)
{
    const struct trial_rule *found = NULL;
    const struct trial_rule *other = NULL;
    struct buf numbers = new_buf();
    int64_t best = OTHER_GPU;
    int64_t newest = OTHER_GPU; /* of all the code that some rule selects */
    bool has_rival = false;

    rules_find_numbers(trial->file.rules, timing_kernel(timing, kernel)->traced_name, NULL,
                       &numbers);
    FOR_EACH_ITEM (const size_t, number, numbers) {
        const struct trial_rule *rule = &trial->rules[*number];
        const int64_t rank = rank_of(rule, &timing->gpu);
        if (rule->signature && rank > newest)
            newest = rank;
        if (rule->setting_count == 0 || !rule->signature || rank == OTHER_GPU)
            continue;
        if (!rule->is_proposal) {
            other = rule;
            continue;
        }
        has_rival |= found && (rank == best || rank == ANY_GPU || best == ANY_GPU);
        if (rank > best) {
            found = rule;
            best = rank;
        }
    }
    lbi_buf_free(&numbers);
    if (best > ANY_GPU && best < newest)
        found = NULL;
    *doubt = NULL;
    if (has_rival)
        *doubt = "several rules select it, and the traces do not tell which one reached the GPU; "
                 "tune for that GPU alone, with --arch";
    else if (found && found->selects_several)
        *doubt = "its rule also selects other kernels; give each a rule of its own";
    else if (found && !found->is_plain)
        *doubt = "its rule has more than a tuner writes; copy it by hand";
    return found ? found : other;
}

bool trial_rules_agree(const struct trial_rule *a, const struct trial_rule *b)
{
    if (!a || !b || a->setting_count != b->setting_count)
        return a == b;
    for (size_t i = 0; i < a->setting_count; i++) {
        const struct lb_setting *x = &a->settings[i];
        const struct lb_setting *y = &b->settings[i];
        if (x->key != y->key || x->strip != y->strip || (!x->strip && x->value[0] != y->value[0]))
            return false;
    }
    return true;
}
