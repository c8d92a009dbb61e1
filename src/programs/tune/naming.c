/* Only the library knows what a pattern matches. So each name of each family becomes a probe: a
 * rule whose one launch carries that name's number. The input is then read again, with no kernel
 * left out, and the launches that a kernel has are the names that reach it. */
#include "programs/tune/naming.h"

#include "base/text.h"
#include "programs/cli/yaml_string.h"

/* What one probe matched. */
struct matches {
    size_t sources; /* the family's kernels, tuned or not, in the tuner's format */
    bool has_other_kernel;
};

struct namer {
    struct tuner *tuner;
    struct buf *families;
    struct table by_signature; /* from a target and a signature, to the family */
    struct buf key;
    struct buf matches; /* FORM_COUNT of them for each family */
};

struct slice naming_key(struct buf *key, struct slice target, struct slice name)
{
    key->length = 0;
    lbi_buf_append_slice(key, target);
    lbi_buf_append_text(key, " ");
    lbi_buf_append_slice(key, name);
    return buf_slice(key);
}

/* ---- Families ---- */

/* NULL if there is none. */
static struct family *find_family(struct namer *namer, const char *target, const char *signature)
{
    const struct slice key = naming_key(&namer->key, slice_of(target), slice_of(signature));
    const size_t index = lbi_table_get(&namer->by_signature, key);

    return index == NO_INDEX ? NULL : &BUF_ITEMS(*namer->families, struct family)[index];
}

static const char *pattern_for(struct tuner *tuner, const char *symbol, bool with_parameters)
{
    const size_t length = lb_pattern_from_name(symbol, with_parameters, NULL, 0);
    struct buf text = buf_new(tuner->memory);
    const char *pattern = NULL;

    if (lbi_buf_append_zeros(&text, length + 1)) {
        lb_pattern_from_name(symbol, with_parameters, (char *)text.data, text.length);
        pattern = lbi_arena_copy(&tuner->strings, slice_of((const char *)text.data));
    }
    lbi_buf_free(&text);
    return pattern;
}

static bool have_equal_marks(const struct tuned_kernel *a, const struct tuned_kernel *b)
{
    if (!a->best || !b->best)
        return a->best == b->best;
    if (a->best->kind == ROW_AS_IT_STANDS || b->best->kind == ROW_AS_IT_STANDS)
        return a->best->kind == b->best->kind;
    return a->best->search->thread_bound == b->best->search->thread_bound &&
           a->best->budget == b->best->budget && a->own_threads == b->own_threads &&
           a->own_budget == b->own_budget && a->guesses[GUESS_CALLEES] == b->guesses[GUESS_CALLEES];
}

static bool start_family(struct namer *namer, const struct tuned_kernel *kernel)
{
    struct tuner *tuner = namer->tuner;
    const struct family family = {
        .first = kernel,
        .count = 1,
        .names = {[FORM_NAME] = pattern_for(tuner, kernel->symbol, false),
                  [FORM_SIGNATURE] = pattern_for(tuner, kernel->symbol, true),
                  [FORM_SYMBOL] = kernel->symbol}};
    const char *key =
        lbi_arena_copy(&tuner->strings, naming_key(&namer->key, slice_of(kernel->module->target),
                                                   slice_of(kernel->signature)));

    if (!tuner_has_memory(tuner))
        return false;
    if (!lbi_table_put(&namer->by_signature, slice_of(key),
                       BUF_COUNT(*namer->families, struct family)))
        return false;
    return lbi_buf_append(namer->families, &family, sizeof family);
}

static bool add_to_family(struct namer *namer, const struct tuned_kernel *kernel)
{
    struct family *family = find_family(namer, kernel->module->target, kernel->signature);

    if (!family)
        return start_family(namer, kernel);
    family->count++;
    if (!have_equal_marks(family->first, kernel))
        family->is_divided = true;
    return true;
}

static bool group_kernels(struct namer *namer)
{
    FOR_EACH_ITEM (struct tuned_kernel *const, kernel, namer->tuner->by_time)
        if (!add_to_family(namer, *kernel))
            return false;
    return true;
}

/* ---- Probes ---- */

/* Compilers make these parts of a symbol from the path or the command line of its source file. */
static bool depends_on_checkout(const char *symbol)
{
    static const char *const marks[] = {"_GLOBAL__N_", "_INTERNAL_", "__nv_static_", ".intern.",
                                        ".anon."};

    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (strstr(symbol, marks[i]))
            return true;
    return false;
}

static bool can_be_written(const struct family *family, enum name_form form)
{
    const char *name = family->names[form];

    if (name[0] == '\0' || !yaml_can_hold(name))
        return false;
    return form != FORM_SYMBOL || !depends_on_checkout(name);
}

static enum lb_status add_probes(struct lb_rules *rules, const struct family *family, size_t number)
{
    const char *target = family->first->module->target;

    for (enum name_form form = FORM_NAME; form < FORM_COUNT; form++) {
        const struct lb_launch launch = {.size = sizeof launch,
                                         .count = number * FORM_COUNT + form};
        const struct lb_launch *const launches[] = {&launch};
        const struct lb_rule rule = {.size = sizeof rule,
                                     .pattern = form == FORM_SYMBOL ? NULL : family->names[form],
                                     .symbol = form == FORM_SYMBOL ? family->names[form] : NULL,
                                     .arch = target[0] != '\0' ? target : NULL,
                                     .launches = launches,
                                     .launch_count = COUNT_OF(launches)};
        if (!can_be_written(family, form))
            continue;
        const enum lb_status status = lb_rules_add(rules, &rule);
        if (status != LB_OK)
            return status;
    }
    return LB_OK;
}

/* As sm_90a is for sm_90. */
static bool is_target_with_suffix(const char *arch, const char *target)
{
    const size_t length = strlen(target);

    if (length == 0 || !slice_starts(slice_of(arch), target))
        return false;
    return is_letter((uint8_t)arch[length]) && arch[length + 1] == '\0';
}

static bool version_needs_same_bounds(struct namer *namer, const struct family *family,
                                      const char *arch)
{
    const struct family *version = find_family(namer, arch, family->first->signature);

    return version && !version->is_divided && have_equal_marks(family->first, version->first);
}

static void take_match(struct namer *namer, struct lb_kernel *kernel, size_t probe)
{
    struct matches *matches = &BUF_ITEMS(namer->matches, struct matches)[probe];
    struct family *family = &BUF_ITEMS(*namer->families, struct family)[probe / FORM_COUNT];
    const char *target = family->first->module->target;
    const char *arch = lb_kernel_arch(kernel);

    if (strcmp(lb_kernel_signature(kernel), family->first->signature) != 0) {
        matches->has_other_kernel = true;
    } else if (strcmp(arch, target) == 0) {
        if (strcmp(lb_kernel_format(kernel), namer->tuner->back_end->format) == 0)
            matches->sources++;
    } else if (is_target_with_suffix(arch, target)) {
        if (!version_needs_same_bounds(namer, family, arch))
            family->has_unlike_version = true;
    }
}

static void take_kernel(void *user, struct lb_kernel *kernel)
{
    struct lb_launch launch = {.size = sizeof launch};

    for (size_t i = 0; lb_kernel_launch(kernel, i, &launch) == LB_OK; i++)
        take_match(user, kernel, (size_t)launch.count);
}

/* The input's own findings were reported when it was first read. */
static void pass_on_io_error(void *reporter, const struct lb_diag *diag)
{
    if (strcmp(diag->id, "io") == 0)
        report_diag(reporter, diag);
}

static enum lb_status run_probes(struct namer *namer)
{
    const struct family *families = BUF_ITEMS(*namer->families, struct family);
    const struct lb_input input = input_for_library(&namer->tuner->input);
    const struct lb_options options = {.size = sizeof options,
                                       .vendor = namer->tuner->back_end->vendor,
                                       .on_kernel = take_kernel,
                                       .user = namer};
    struct lb_ctx *ctx = lb_ctx_new(pass_on_io_error, namer->tuner->reporter);
    struct lb_rules *rules = lb_rules_new(ctx);
    enum lb_status status = rules ? LB_OK : LB_ERR_MEMORY;

    for (size_t i = 0; status == LB_OK && i < BUF_COUNT(*namer->families, struct family); i++)
        if (kernel_would_change(families[i].first))
            status = add_probes(rules, &families[i], i);
    if (status == LB_OK)
        status = lb_process(rules, &input, NULL, &options, NULL);
    lb_rules_free(rules);
    lb_ctx_free(ctx);
    return status == LB_ERR_FINDING ? LB_OK : status;
}

static void choose_form(struct family *family, const struct matches matches[FORM_COUNT])
{
    for (enum name_form form = FORM_NAME; form < FORM_COUNT; form++) {
        if (!matches[form].has_other_kernel && matches[form].sources == family->count) {
            family->has_exact_name = true;
            family->form = form;
            return;
        }
    }
}

static bool choose_forms(struct namer *namer)
{
    struct tuner *tuner = namer->tuner;
    const size_t count = BUF_COUNT(*namer->families, struct family);

    if (!lbi_buf_append_zeros(&namer->matches, count * FORM_COUNT * sizeof(struct matches)))
        return false;
    const enum lb_status status = run_probes(namer);
    if (input_confirm(&tuner->input, LB_OK) != LB_OK)
        return false;
    if (status == LB_ERR_IO)
        return false;
    if (status != LB_OK) {
        report(tuner->reporter, LB_ERROR, "io", tuner->input.name,
               "cannot match the names of its kernels: %s", lb_status_string(status));
        return false;
    }
    for (size_t i = 0; i < count; i++)
        choose_form(&BUF_ITEMS(*namer->families, struct family)[i],
                    &BUF_ITEMS(namer->matches, struct matches)[i * FORM_COUNT]);
    return tuner_has_memory(tuner);
}

bool naming_find_families(struct tuner *tuner, struct buf *families)
{
    struct namer namer = {.tuner = tuner,
                          .families = families,
                          .by_signature = {.ctx = tuner->memory},
                          .key = buf_new(tuner->memory),
                          .matches = buf_new(tuner->memory)};
    bool ok = group_kernels(&namer);

    if (ok)
        ok = choose_forms(&namer);
    lbi_table_free(&namer.by_signature);
    lbi_buf_free(&namer.key);
    lbi_buf_free(&namer.matches);
    return ok;
}
