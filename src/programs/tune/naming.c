/* Only the library knows what a pattern matches. So each name of each family becomes a rule whose
 * one launch carries that name's number, and the input is read again, with no kernel left out: the
 * launches that a kernel then has are the names that reach it. */
#include "programs/tune/naming.h"

struct reach {
    size_t sources; /* the family's kernels that it matches, tuned or not, in the tuner's format */
    bool has_stranger;
};

struct census {
    const struct tuner *tuner;
    const struct family *families;
    struct buf reaches; /* FORM_COUNT of them for each family */
};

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

static bool add_to_family(struct tuner *tuner, const struct tuned_kernel *kernel, struct slice key,
                          struct table *by_key, struct buf *families)
{
    const size_t known = lbi_table_get(by_key, key);

    if (known != NO_INDEX) {
        struct family *family = &BUF_ITEMS(*families, struct family)[known];
        family->count++;
        if (!have_equal_marks(family->first, kernel))
            family->is_divided = true;
        return true;
    }
    const struct family family = {
        .first = kernel,
        .count = 1,
        .names = {[FORM_NAME] = pattern_for(tuner, kernel->symbol, false),
                  [FORM_SIGNATURE] = pattern_for(tuner, kernel->symbol, true),
                  [FORM_SYMBOL] = kernel->symbol}};
    const char *kept_key = lbi_arena_copy(&tuner->strings, key);
    if (!tuner_has_memory(tuner))
        return false;
    if (!lbi_table_put(by_key, slice_of(kept_key), BUF_COUNT(*families, struct family)))
        return false;
    return lbi_buf_append(families, &family, sizeof family);
}

static bool group(struct tuner *tuner, struct buf *families)
{
    struct table by_key = {.ctx = tuner->memory};
    struct buf key = buf_new(tuner->memory);

    FOR_EACH_ITEM (struct tuned_kernel *const, kernel, tuner->by_time) {
        key.length = 0;
        lbi_buf_printf(&key, "%s %s", (*kernel)->module->target, (*kernel)->signature);
        if (!add_to_family(tuner, *kernel, buf_slice(&key), &by_key, families))
            break;
    }
    lbi_buf_free(&key);
    lbi_table_free(&by_key);
    return tuner_has_memory(tuner);
}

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
    const bool is_plain_text = lb_escape(name, NULL, 0) == strlen(name);

    if (name[0] == '\0' || !is_plain_text)
        return false;
    return form != FORM_SYMBOL || !depends_on_checkout(name);
}

static bool needs_a_name(const struct family *family)
{
    return family->first->best && family->first->best->kind != ROW_AS_IT_STANDS;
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

static void count_kernel(void *user, struct lb_kernel *kernel)
{
    const struct census *census = user;
    const bool is_source = strcmp(lb_kernel_format(kernel), census->tuner->back_end->format) == 0;
    struct lb_launch launch = {.size = sizeof launch};

    for (size_t i = 0; lb_kernel_launch(kernel, i, &launch) == LB_OK; i++) {
        struct reach *reach = &BUF_ITEMS(census->reaches, struct reach)[launch.count];
        const struct tuned_kernel *meant = census->families[launch.count / FORM_COUNT].first;

        if (strcmp(lb_kernel_signature(kernel), meant->signature) != 0)
            reach->has_stranger = true;
        else if (is_source && strcmp(lb_kernel_arch(kernel), meant->module->target) == 0)
            reach->sources++;
    }
}

static enum lb_status take_census(struct tuner *tuner, struct census *census, size_t family_count)
{
    const struct lb_input input = input_for_library(&tuner->input);
    const struct lb_options options = {.size = sizeof options,
                                       .vendor = tuner->back_end->vendor,
                                       .on_kernel = count_kernel,
                                       .user = census};
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_rules *rules = lb_rules_new(ctx);
    enum lb_status status = rules ? LB_OK : LB_ERR_MEMORY;

    for (size_t i = 0; status == LB_OK && i < family_count; i++)
        if (needs_a_name(&census->families[i]))
            status = add_probes(rules, &census->families[i], i);
    if (status == LB_OK)
        status = lb_process(rules, &input, NULL, &options, NULL);
    lb_rules_free(rules);
    lb_ctx_free(ctx);
    return status == LB_ERR_FINDING ? LB_OK : status;
}

static enum name_form first_exact_form(const struct family *family, const struct reach *reaches)
{
    for (enum name_form form = FORM_NAME; form < FORM_COUNT; form++)
        if (!reaches[form].has_stranger && reaches[form].sources == family->count)
            return form;
    return FORM_COUNT;
}

static bool choose_forms(struct tuner *tuner, struct family *families, size_t count,
                         struct census *census)
{
    if (!lbi_buf_append_zeros(&census->reaches, count * FORM_COUNT * sizeof(struct reach)))
        return false;
    const enum lb_status status = take_census(tuner, census, count);
    if (input_confirm(&tuner->input, LB_OK) != LB_OK)
        return false;
    if (status != LB_OK) {
        report(tuner->reporter, LB_ERROR, "io", tuner->input.name,
               "cannot match the names of its kernels: %s", lb_status_string(status));
        return false;
    }
    const struct reach *reaches = BUF_ITEMS(census->reaches, struct reach);
    for (size_t i = 0; i < count; i++)
        families[i].form = first_exact_form(&families[i], &reaches[i * FORM_COUNT]);
    return true;
}

bool naming_find_families(struct tuner *tuner, struct buf *families)
{
    if (!group(tuner, families))
        return false;
    struct family *list = BUF_ITEMS(*families, struct family);
    struct census census = {.tuner = tuner, .families = list, .reaches = buf_new(tuner->memory)};
    const bool ok = choose_forms(tuner, list, BUF_COUNT(*families, struct family), &census);
    lbi_buf_free(&census.reaches);
    return ok;
}
