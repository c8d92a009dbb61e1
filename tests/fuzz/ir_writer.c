/* The target for writing bounds into IR. Kernels share attribute groups and metadata nodes there,
 * so one kernel is edited, and what the output says of it and of all the others is read back. */
#include <stdio.h>

#include "fuzz/listed.h"
#include "fuzz/targets.h"

struct request {
    enum lb_key key;
    const char *text;
    uint32_t value[3];
    bool is_for_both_vendors;
};

static const struct request requests[] = {
    {LB_MAX_THREADS, "96", {96, 1, 1}, true},
    {LB_REQUIRED_THREADS, "8x4x2", {8, 4, 2}, true},
    {LB_HINT_THREADS, "7x3", {7, 3, 1}, false},
    {LB_MIN_BLOCKS, "3", {3, 1, 1}, false},
    {LB_MAX_REGISTERS, "40", {40, 1, 1}, false},
    {LB_MAX_CLUSTER_BLOCKS, "4", {4, 1, 1}, false},
    {LB_REQUIRED_CLUSTER_BLOCKS, "2x2", {2, 2, 1}, false},
    {LB_WAVES_PER_EU, "[3, 5]", {3, 5, 1}, false},
};

struct edit {
    const struct listed *unedited;
    size_t kernel;
    const struct request *request;
    bool strips;
};

static const char *check_kernel(const struct edit *edit, const struct listed_kernel *kernel)
{
    const uint32_t *value = kernel->bounds[edit->request->key];

    /* AMDGPU's cluster size is only read. */
    if (kernel->vendor == LB_AMD && edit->request->key == LB_REQUIRED_CLUSTER_BLOCKS)
        return NULL;
    /* AMDGPU's maximum has a default, so a rule that strips it is passed over. */
    if (edit->strips && edit->request->key == LB_MAX_THREADS)
        return NULL;
    if (edit->strips)
        return value[0] == 0 ? NULL : "a key that was stripped is still there";
    /* The other vendor passes over the key. */
    if (value[0] == 0 && !edit->request->is_for_both_vendors)
        return NULL;
    /* Beside a required size, a maximum is dropped or at most lowered (docs/safety.md). */
    if (edit->request->key == LB_MAX_THREADS && kernel->bounds[LB_REQUIRED_THREADS][0] > 0 &&
        value[0] <= edit->request->value[0])
        return NULL;
    if (memcmp(value, edit->request->value, sizeof edit->request->value) != 0)
        return "the kernel lacks the bound that was asked for";
    return NULL;
}

static const char *check_output(const struct edit *edit, const struct listed *output)
{
    const struct listed_kernel *old = edit->unedited->kernels;

    if (output->outcome.status != LB_OK || output->count != edit->unedited->count)
        return "the output does not have the kernels of the input";
    for (size_t i = 0; i < output->count; i++) {
        if (strcmp(output->kernels[i].symbol, old[i].symbol) != 0)
            return "a kernel's name or place changes";
        const bool was_edited = strcmp(old[i].symbol, old[edit->kernel].symbol) == 0;
        if (!was_edited &&
            memcmp(output->kernels[i].bounds, old[i].bounds, sizeof old->bounds) != 0)
            return "an edit changes another kernel";
    }
    return check_kernel(edit, &output->kernels[edit->kernel]);
}

/* Fills `edited`, which the caller frees. */
static const char *check_edit(const struct edit *edit, struct slice input, struct outcome *edited)
{
    const char *symbol = edit->unedited->kernels[edit->kernel].symbol;
    const char *key = lb_key_name(edit->request->key);
    char rules[256];
    struct listed output;

    if (edit->strips)
        (void)snprintf(rules, sizeof rules, "rules: [{symbol: '%s', strip: %s}]", symbol, key);
    else
        (void)snprintf(rules, sizeof rules, "rules: [{symbol: '%s', %s: %s}]", symbol, key,
                       edit->request->text);
    const struct trial trial = {.rules = rules, .flags = LB_FORCE};
    outcome_of(edited, trial, input);
    const char *broken = broken_invariant_of(edited, trial, input, 0, 0);
    if (broken || edited->status != LB_OK)
        return broken;
    listed_of(&output, (struct trial){.inspect_only = true}, buf_slice(&edited->output));
    broken = check_output(edit, &output);
    listed_free(&output);
    return broken;
}

/* The second edit meets what the first has written. */
static const char *check_set_then_strip(struct edit edit, struct slice input)
{
    struct outcome set;
    struct outcome stripped;
    const char *broken = check_edit(&edit, input, &set);

    if (!broken && set.status == LB_OK) {
        edit.strips = true;
        broken = check_edit(&edit, buf_slice(&set.output), &stripped);
        outcome_free(&stripped);
    }
    outcome_free(&set);
    return broken;
}

const char *fuzz_ir_writer(struct slice input)
{
    struct choices choices = choices_of(input);
    struct listed unedited;
    const char *broken = NULL;

    listed_of(&unedited, (struct trial){.inspect_only = true}, input);
    if (unedited.outcome.status == LB_OK && unedited.count > 0) {
        struct edit edit = {.unedited = &unedited};
        edit.request = &requests[choose(&choices, COUNT_OF(requests))];
        edit.kernel = choose(&choices, unedited.count);
        if (unedited.kernels[edit.kernel].symbol[0] != '\0')
            broken = check_set_then_strip(edit, input);
    }
    listed_free(&unedited);
    return broken;
}
