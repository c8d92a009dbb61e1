/* The public calls that build a request one option at a time. */
#include "base/text.h"
#include "model/arch_list.h"
#include "rules/rules.h"

void lb_rules_set_flags(struct lb_rules *rules, unsigned flags)
{
    const unsigned known = LB_FORCE | LB_IF_UNSET | LB_CLAMP | LB_SYCL_ORDER | LB_AUDIT |
                           LB_IN_BUILD | LB_ARCH_SELECTS | LB_STRICT_OPTIONS;

    if (!lbi_rules_start_call(rules))
        return;
    if (flags & ~known)
        diag_report(rules->ctx, AS_FATAL, DIAG_USAGE, at_nowhere(),
                    "the rules have no flag 0x%x in this release", flags & ~known);
    rules->flags = flags & known;
    lbi_rules_end_call(rules);
}

static bool add_selection(struct lb_rules *rules, struct slice text)
{
    const size_t number = BUF_COUNT(rules->selections, struct pattern);
    struct pattern pattern;

    if (!lbi_pattern_compile(&rules->strings, at_nowhere(), text, &pattern))
        return false;
    if (!lbi_buf_append(&rules->selections, &pattern, sizeof pattern))
        return false;
    return lbi_index_add(&rules->selection_index, &pattern, number);
}

enum lb_status lb_rules_select(struct lb_rules *rules, const char *pattern)
{
    if (!lbi_rules_start_call_with(rules, pattern, "pattern"))
        return LB_ERR_USAGE;
    add_selection(rules, slice_of(pattern));
    return lbi_rules_end_call(rules);
}

static bool set_option(struct lb_rules *rules, enum lb_key key, struct bound value)
{
    return lbi_settings_merge(rules->ctx, rules->options,
                              setting_make(key, value, SOURCE_OPTION, at_nowhere()));
}

static bool parse_option(struct lb_rules *rules, enum lb_key key, struct slice text)
{
    const bool sycl_order = (rules->flags & LB_SYCL_ORDER) != 0;
    struct bound bound;

    if (!lbi_check_key(rules->ctx, key))
        return false;
    if (!lbi_bound_parse(rules->ctx, at_nowhere(), key, text, sycl_order, &bound))
        return false;
    return set_option(rules, key, bound);
}

enum lb_status lb_rules_parse(struct lb_rules *rules, enum lb_key key, const char *text)
{
    if (!lbi_rules_start_call_with(rules, text, "text"))
        return LB_ERR_USAGE;
    parse_option(rules, key, slice_of(text));
    return lbi_rules_end_call(rules);
}

/* Leaves 0 in a slot that is skipped. */
static bool parse_slot(struct lb_ctx *ctx, const char *text, struct slice item, uint64_t *value)
{
    const bool negative = slice_starts(item, "-");

    if (!lbi_text_digits(slice_from(item, negative ? 1 : 0), 10, value)) {
        lbi_diag_begin(ctx, AS_FATAL, DIAG_INVALID_VALUE, at_nowhere(),
                       "invalid launch bounds '%.200s': expected THREADS[,BLOCKS[,CLUSTER_BLOCKS]]",
                       text);
        if (strchr(text, 'x'))
            lbi_diag_remedy(ctx, REMEDY_BLOCK_SHAPE, "");
        return diag_end_false(ctx);
    }
    if (*value > UINT32_MAX)
        return diag_fail(ctx, DIAG_INVALID_VALUE, at_nowhere(),
                         "launch bound '%.*s' does not fit in 32 bits", SLICE_ARGS(item));
    if (negative && *value > 0) {
        diag_report(ctx, AS_WARNING, DIAG_LAUNCH_BOUNDS, at_nowhere(),
                    "launch bound '%.*s' is negative and is skipped", SLICE_ARGS(item));
        *value = 0;
    }
    return true;
}

static bool parse_launch_bounds(struct lb_rules *rules, const char *text)
{
    static const enum lb_key slots[] = {LB_MAX_THREADS, LB_MIN_BLOCKS, LB_MAX_CLUSTER_BLOCKS};
    uint64_t values[COUNT_OF(slots)] = {0};
    struct slice rest = slice_of(text);
    struct slice item;

    if (!lbi_number_check_typing(rules->ctx, at_nowhere(), "launch bounds", rest, true))
        return false;
    for (size_t i = 0; lbi_text_next_item(&rest, ',', &item); i++) {
        if (i == COUNT_OF(slots))
            return diag_fail(rules->ctx, DIAG_INVALID_VALUE, at_nowhere(),
                             "invalid launch bounds '%.200s': there are at most three values",
                             text);
        if (!parse_slot(rules->ctx, text, item, &values[i]))
            return false;
        if (values[i] > 0 && !set_option(rules, slots[i], bound_count(values[i])))
            return false;
    }
    if (values[0] > 0 && values[0] < WARP_THREADS && values[1] > 1) {
        lbi_diag_begin(rules->ctx, AS_WARNING, DIAG_LAUNCH_BOUNDS, at_nowhere(),
                       "launch bounds '%.200s' mean at most %" PRIu64 " threads and %" PRIu64
                       " blocks per SM",
                       text, values[0], values[1]);
        lbi_diag_remedy(rules->ctx, REMEDY_BLOCK_SHAPE, "");
        lbi_diag_end(rules->ctx);
    }
    return true;
}

enum lb_status lb_rules_parse_launch_bounds(struct lb_rules *rules, const char *text)
{
    if (!lbi_rules_start_call_with(rules, text, "text"))
        return LB_ERR_USAGE;
    parse_launch_bounds(rules, text);
    return lbi_rules_end_call(rules);
}

/* A rule passes over such a key, since it serves both vendors. An option names it in vain. */
static bool check_strippable(struct lb_ctx *ctx, struct slice name, enum lb_vendor vendor)
{
    enum lb_key key = (enum lb_key)0;

    if (vendor == LB_ANY_VENDOR || !lbi_key_parse(name, &key))
        return true;
    const struct spelling *spelling = lbi_key_for_vendor(key, vendor);
    if (spelling->conditions & MANDATORY)
        return diag_fail(ctx, DIAG_USAGE, at_nowhere(),
                         "cannot strip %s: AMDGPU metadata must have it", spelling->name);
    if (spelling->conditions & READ_ONLY)
        return diag_fail(ctx, DIAG_USAGE, at_nowhere(),
                         "cannot strip %s: it is only read and checked", spelling->name);
    return true;
}

static bool parse_strip(struct lb_rules *rules, struct slice list, enum lb_vendor vendor)
{
    struct slice name;

    if (vendor != LB_ANY_VENDOR && vendor != LB_NVIDIA && vendor != LB_AMD)
        return diag_fail(rules->ctx, DIAG_USAGE, at_nowhere(), "there is no vendor number %d",
                         (int)vendor);
    while (lbi_text_next_item(&list, ',', &name)) {
        if (!check_strippable(rules->ctx, name, vendor))
            return false;
        if (!lbi_settings_strip(rules->ctx, at_nowhere(), name, SOURCE_OPTION, rules->options))
            return false;
    }
    return true;
}

enum lb_status lb_rules_parse_strip(struct lb_rules *rules, const char *text, enum lb_vendor vendor)
{
    if (!lbi_rules_start_call_with(rules, text, "text"))
        return LB_ERR_USAGE;
    parse_strip(rules, slice_of(text), vendor);
    return lbi_rules_end_call(rules);
}

static void warn_if_unknown(struct lb_ctx *ctx, const struct nvidia_arch *arch)
{
    if (lbi_nvidia_arch_isa(arch) == 0)
        diag_report(ctx, AS_WARNING, DIAG_UNKNOWN_ARCH, at_nowhere(),
                    "unknown architecture '%s'; checks that need its limits are skipped",
                    arch->name);
}

static void take_arch(struct lb_rules *rules, const struct nvidia_arch *arch)
{
    for (size_t i = 0; lb_rules_arch(rules, i); i++)
        if (strcmp(lb_rules_arch(rules, i), arch->name) == 0)
            return;
    warn_if_unknown(rules->ctx, arch);
    lbi_buf_append(&rules->arches, arch, sizeof *arch);
}

static void take_target(struct lb_rules *rules, const struct nvidia_arch *arch)
{
    if (rules->target.sm > 0 && strcmp(rules->target.name, arch->name) != 0) {
        diag_report(rules->ctx, AS_FATAL, DIAG_USAGE, at_nowhere(),
                    "the target is given twice, as %s and as %s", rules->target.name, arch->name);
        return;
    }
    warn_if_unknown(rules->ctx, arch);
    rules->target = *arch;
}

static void take_amdgpu_arch(struct lb_rules *rules, struct slice name)
{
    if (!rules->amdgpu_arch || slice_is(name, rules->amdgpu_arch))
        rules->amdgpu_arch = lbi_arena_copy(&rules->strings, name);
    else if (rules->flags & LB_ARCH_SELECTS)
        rules->has_several_amdgpu_arches = true;
    else
        diag_report(rules->ctx, AS_FATAL, DIAG_USAGE, at_nowhere(),
                    "a module is for one AMD GPU, but both %s and %.*s are named",
                    rules->amdgpu_arch, SLICE_ARGS(name));
}

static void select_arch(struct lb_rules *rules, struct slice name)
{
    const char *copy = lbi_arena_copy(&rules->strings, name);

    if (copy)
        lbi_buf_append(&rules->selected_arches, (const void *)&copy, sizeof copy);
}

/* A whole public call, which hands each of NVIDIA's architectures in `list` to `take`. */
static enum lb_status take_arch_list(struct lb_rules *rules, const char *list,
                                     enum arch_list_kind kind,
                                     void (*take)(struct lb_rules *, const struct nvidia_arch *))
{
    struct nvidia_arch arch;
    struct slice name;

    if (!lbi_rules_start_call_with(rules, list, "architecture"))
        return LB_ERR_USAGE;
    struct buf clean = buf_new(rules->ctx);
    if (lbi_arch_list_read(at_nowhere(), slice_of(list), kind, &clean)) {
        for (struct slice rest = buf_slice(&clean); lbi_text_next_item(&rest, ',', &name);) {
            if (lbi_nvidia_arch_parse(name, &arch))
                take(rules, &arch);
            else
                take_amdgpu_arch(rules, name);
            if (kind == ARCHES_OF_GPUS && (rules->flags & LB_ARCH_SELECTS))
                select_arch(rules, name);
        }
    }
    lbi_buf_free(&clean);
    return lbi_rules_end_call(rules);
}

enum lb_status lb_rules_add_arch(struct lb_rules *rules, const char *arch)
{
    return take_arch_list(rules, arch, ARCHES_OF_GPUS, take_arch);
}

enum lb_status lb_rules_set_target(struct lb_rules *rules, const char *arch)
{
    return take_arch_list(rules, arch, ARCHES_FOR_PTXAS, take_target);
}

const char *lb_rules_arch(const struct lb_rules *rules, size_t index)
{
    if (!rules || index >= BUF_COUNT(rules->arches, struct nvidia_arch))
        return NULL;
    return BUF_ITEMS(rules->arches, struct nvidia_arch)[index].name;
}
