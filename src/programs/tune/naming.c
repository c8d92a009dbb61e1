/* Each name of each family becomes a rule that asks for nothing. The input is then read again, with
 * no kernel left out, and the library says which of those rules reach each kernel. */
#include "programs/tune/naming.h"

#include "base/text.h"
#include "programs/cli/rules.h"

/* What one name reaches. */
struct matches {
    struct family *family;
    enum name_form form;
    size_t sources; /* the family's kernels, tuned or not, in the tuner's format */
    bool has_other_kernel;
};

struct namer {
    struct tuner *tuner;
    struct buf *families;
    struct table by_signature; /* from a target and a signature, to the family */
    struct buf key;
    struct lb_rules *names;
    struct buf matches; /* one for each rule in `names` */
    struct buf found;
};

static struct slice key_of(struct buf *key, struct slice target, struct slice name)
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
    const struct slice key = key_of(&namer->key, slice_of(target), slice_of(signature));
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
        .names = {[FORM_BARE] = pattern_for(tuner, kernel->symbol, false),
                  [FORM_SIGNATURE] = pattern_for(tuner, kernel->symbol, true),
                  [FORM_SYMBOL] = kernel->symbol}};
    const char *key =
        lbi_arena_copy(&tuner->strings, key_of(&namer->key, slice_of(kernel->module->target),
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

/* ---- Names ---- */

static bool can_be_written(const struct family *family, enum name_form form)
{
    const struct tuned_kernel *kernel = family->first;
    const char *name = family->names[form];

    if (name[0] == '\0' || !rules_can_hold(name))
        return false;
    /* A C kernel's signature is its bare name, which as a pattern also selects C++ kernels. */
    if (form == FORM_SIGNATURE)
        return !strstr(kernel->symbol, kernel->signature);
    return form != FORM_SYMBOL || !lb_symbol_depends_on_checkout(name);
}

static enum lb_status add_name(struct namer *namer, struct family *family, enum name_form form)
{
    const char *target = family->first->module->target;
    const struct matches matches = {.family = family, .form = form};
    const struct lb_rule rule = {.size = sizeof rule,
                                 .pattern = form == FORM_SYMBOL ? NULL : family->names[form],
                                 .symbol = form == FORM_SYMBOL ? family->names[form] : NULL,
                                 .arch = target[0] != '\0' ? target : NULL};

    if (!can_be_written(family, form))
        return LB_OK;
    if (!lbi_buf_append(&namer->matches, &matches, sizeof matches))
        return LB_ERR_MEMORY;
    return lb_rules_add(namer->names, &rule);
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

static void take_match(struct namer *namer, struct lb_kernel *kernel, struct matches *matches)
{
    struct family *family = matches->family;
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
    struct namer *namer = user;

    namer->found.length = 0;
    rules_find_numbers(namer->names, lb_kernel_symbol(kernel), lb_kernel_rule_arch(kernel),
                       &namer->found);
    FOR_EACH_ITEM (const size_t, number, namer->found)
        take_match(namer, kernel, &BUF_ITEMS(namer->matches, struct matches)[*number]);
}

/* The input's own findings were reported when it was first read. */
static void pass_on_io_error(void *reporter, const struct lb_diag *diag)
{
    if (strcmp(diag->id, "io") == 0)
        report_diag(reporter, diag);
}

static enum lb_status match_names(struct namer *namer)
{
    const struct lb_input input = input_for_library(&namer->tuner->input);
    const struct lb_options options = {.size = sizeof options,
                                       .vendor = namer->tuner->back_end->vendor,
                                       .on_kernel = take_kernel,
                                       .user = namer};
    struct lb_ctx *ctx = lb_ctx_new(pass_on_io_error, namer->tuner->reporter);
    struct lb_rules *no_rules = lb_rules_new(ctx);
    /* A callback may start no call on the context that it came from. */
    struct lb_ctx *names_ctx = lb_ctx_new(NULL, NULL);

    namer->names = lb_rules_new(names_ctx);
    enum lb_status status = no_rules && namer->names ? LB_OK : LB_ERR_MEMORY;
    FOR_EACH_ITEM (struct family, family, *namer->families)
        for (enum name_form form = FORM_SIGNATURE; status == LB_OK && form < FORM_COUNT; form++)
            status = add_name(namer, family, form);
    /* IR that names no GPU has the one of --arch. */
    if (status == LB_OK && namer->tuner->arch && namer->tuner->back_end->vendor == LB_AMD)
        status = lb_rules_add_arch(no_rules, namer->tuner->arch);
    if (status == LB_OK)
        status = lb_process(no_rules, &input, NULL, &options, NULL);
    lb_rules_free(namer->names);
    lb_ctx_free(names_ctx);
    lb_rules_free(no_rules);
    lb_ctx_free(ctx);
    return status == LB_ERR_FINDING ? LB_OK : status;
}

static void judge_name(const struct matches *matches)
{
    struct family *family = matches->family;

    if (matches->has_other_kernel || matches->sources != family->count)
        return;
    family->is_exact[matches->form] = true;
    if (!family->has_exact_name && matches->form != FORM_BARE) {
        family->has_exact_name = true;
        family->form = matches->form;
    }
}

static bool choose_forms(struct namer *namer)
{
    struct tuner *tuner = namer->tuner;
    const enum lb_status status = match_names(namer);

    if (input_confirm(&tuner->input, LB_OK) != LB_OK)
        return false;
    if (status == LB_ERR_IO)
        return false;
    if (status != LB_OK) {
        report(tuner->reporter, LB_ERROR, "io", tuner->input.name,
               "cannot match the names of its kernels: %s", lb_status_string(status));
        return false;
    }
    FOR_EACH_ITEM (const struct matches, matches, namer->matches)
        judge_name(matches);
    return tuner_has_memory(tuner);
}

bool naming_find_families(struct tuner *tuner, struct buf *families)
{
    struct namer namer = {.tuner = tuner,
                          .families = families,
                          .by_signature = {.ctx = tuner->memory},
                          .key = buf_new(tuner->memory),
                          .matches = buf_new(tuner->memory),
                          .found = buf_new(tuner->memory)};
    bool ok = group_kernels(&namer);

    if (ok)
        ok = choose_forms(&namer);
    lbi_table_free(&namer.by_signature);
    lbi_buf_free(&namer.key);
    lbi_buf_free(&namer.matches);
    lbi_buf_free(&namer.found);
    return ok;
}
