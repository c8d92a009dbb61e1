/* The public calls that build a request one option at a time. */
#include "base/text.h"
#include "rules/rules.h"

void lb_rules_set_flags(struct lb_rules *rules, unsigned flags)
{
    rules->flags = flags;
}

enum lb_status lb_rules_select(struct lb_rules *rules, const char *pattern)
{
    struct pattern compiled;

    ctx_start_call(rules->ctx);
    if (lbi_pattern_compile(&rules->strings, at_nowhere(), slice_of(pattern), &compiled))
        lbi_buf_append(&rules->selections, &compiled, sizeof compiled);
    return lbi_rules_end_call(rules);
}

static bool check_key(struct lb_ctx *ctx, enum lb_key key)
{
    return lb_key_name(key) ||
           diag_fail(ctx, DIAG_USAGE, at_nowhere(), "there is no key number %d", (int)key);
}

/* The order of options never matters: a value wins over a strip, and two values are an error. */
static void add_option(struct lb_rules *rules, enum lb_key key, struct request request)
{
    struct request *option = &rules->options[key];

    if (option->verb != VERB_SET)
        *option = request;
    else if (request.verb == VERB_SET && !bound_equal(option->value, request.value))
        diag_report(rules->ctx, AS_FATAL, DIAG_USAGE, at_nowhere(),
                    "%s is given twice, as %s and as %s", lb_key_name(key),
                    BOUND_TEXT(option->value), BOUND_TEXT(request.value));
}

static void add_request(struct lb_rules *rules, const char *pattern, enum lb_key key,
                        struct request request)
{
    struct rule rule = {0};

    rule.requests[key] = request;
    if (!pattern)
        add_option(rules, key, request);
    else if (lbi_pattern_compile(&rules->strings, at_nowhere(), slice_of(pattern), &rule.pattern))
        lbi_rules_add(rules, &rule);
}

static struct request setting(struct bound value)
{
    return (struct request){.verb = VERB_SET, .value = value};
}

enum lb_status lb_rules_set(struct lb_rules *rules, const char *pattern, enum lb_key key,
                            const uint32_t value[3])
{
    const struct bound bound = lbi_bound_from_values(value, 3, false);

    ctx_start_call(rules->ctx);
    if (!check_key(rules->ctx, key))
        return lbi_rules_end_call(rules);
    if (lbi_bound_product(bound) == 0 ||
        (lb_key_dimensions(key) == 1 && lbi_bound_product(bound) != value[0]))
        diag_report(rules->ctx, AS_FATAL, DIAG_INVALID_VALUE, at_nowhere(),
                    "invalid %s %s: no value may be 0, and unused ones must be 1", lb_key_name(key),
                    BOUND_TEXT(bound));
    else
        add_request(rules, pattern, key, setting(bound));
    return lbi_rules_end_call(rules);
}

enum lb_status lb_rules_strip(struct lb_rules *rules, const char *pattern, enum lb_key key)
{
    ctx_start_call(rules->ctx);
    if (check_key(rules->ctx, key))
        add_request(rules, pattern, key, (struct request){.verb = VERB_STRIP});
    return lbi_rules_end_call(rules);
}

enum lb_status lb_rules_parse(struct lb_rules *rules, enum lb_key key, const char *text)
{
    struct bound bound;

    ctx_start_call(rules->ctx);
    if (check_key(rules->ctx, key) && lbi_bound_parse(rules->ctx, at_nowhere(), key, slice_of(text),
                                                      (rules->flags & LB_SYCL_ORDER) != 0, &bound))
        add_option(rules, key, setting(bound));
    return lbi_rules_end_call(rules);
}

/* Leaves 0 in a slot that is skipped. */
static bool parse_slot(struct lb_ctx *ctx, const char *text, struct slice item, uint64_t *value)
{
    const bool negative = slice_starts(item, "-");

    if (!lbi_text_digits(slice_from(item, negative), 10, value))
        return diag_fail(
            ctx, DIAG_INVALID_VALUE, at_nowhere(),
            "invalid launch bounds '%.200s': expected THREADS[,BLOCKS[,CLUSTER_BLOCKS]]%s", text,
            strchr(text, 'x') ? "; for a block shape, use --maxntid" : "");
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

enum lb_status lb_rules_parse_launch_bounds(struct lb_rules *rules, const char *text)
{
    static const enum lb_key slots[] = {LB_MAX_THREADS, LB_MIN_BLOCKS, LB_MAX_CLUSTER_BLOCKS};
    uint64_t values[COUNT_OF(slots)] = {0};
    struct slice rest = slice_of(text);
    struct slice item;

    ctx_start_call(rules->ctx);
    for (size_t i = 0; ctx_can_go_on(rules->ctx) && lbi_text_next_item(&rest, ',', &item); i++) {
        if (i == COUNT_OF(slots))
            diag_report(rules->ctx, AS_FATAL, DIAG_INVALID_VALUE, at_nowhere(),
                        "invalid launch bounds '%.200s': there are at most three values", text);
        else if (parse_slot(rules->ctx, text, item, &values[i]) && values[i] > 0)
            add_option(rules, slots[i], setting(bound_count(values[i])));
    }
    if (values[0] > 0 && values[0] < WARP_THREADS && values[1] > 1)
        diag_report(rules->ctx, AS_WARNING, DIAG_LAUNCH_BOUNDS, at_nowhere(),
                    "launch bounds '%.200s' mean at most %" PRIu64 " threads and %" PRIu64
                    " blocks per SM; for a block shape, use --maxntid",
                    text, values[0], values[1]);
    return lbi_rules_end_call(rules);
}

enum lb_status lb_rules_parse_strip(struct lb_rules *rules, const char *text, enum lb_vendor vendor)
{
    struct slice rest = slice_of(text);
    struct slice name;

    ctx_start_call(rules->ctx);
    while (ctx_can_go_on(rules->ctx) && lbi_text_next_item(&rest, ',', &name)) {
        enum lb_key key = LB_MAX_THREADS;
        if (vendor == LB_AMD && lbi_key_parse(name, &key) &&
            (key == LB_MAX_THREADS || key == LB_REQUIRED_CLUSTER_BLOCKS))
            diag_report(rules->ctx, AS_FATAL, DIAG_USAGE, at_nowhere(), "cannot strip %s: %s",
                        lbi_key_spelling(key, LB_AMD),
                        key == LB_MAX_THREADS ? "AMDGPU metadata must have it"
                                              : "it is only read and checked");
        else
            lbi_requests_strip(rules->ctx, at_nowhere(), name, rules->options);
    }
    return lbi_rules_end_call(rules);
}

static bool parse_arch(struct lb_ctx *ctx, const char *name, struct nvidia_arch *arch)
{
    if (!lbi_nvidia_arch_parse(slice_of(name), arch))
        return diag_fail(ctx, DIAG_INVALID_VALUE, at_nowhere(),
                         "invalid architecture '%.200s': expected a name such as sm_90", name);
    if (lbi_nvidia_arch_isa(arch) == 0)
        diag_report(ctx, AS_WARNING, DIAG_UNKNOWN_ARCH, at_nowhere(),
                    "unknown architecture '%s'; checks that need its limits are skipped", name);
    return true;
}

enum lb_status lb_rules_add_arch(struct lb_rules *rules, const char *arch)
{
    struct nvidia_arch parsed;

    ctx_start_call(rules->ctx);
    if (parse_arch(rules->ctx, arch, &parsed))
        lbi_buf_append(&rules->arches, &parsed, sizeof parsed);
    return lbi_rules_end_call(rules);
}

enum lb_status lb_rules_set_target(struct lb_rules *rules, const char *arch)
{
    ctx_start_call(rules->ctx);
    if (rules->target.sm > 0 && strcmp(rules->target.name, arch) != 0)
        diag_report(rules->ctx, AS_FATAL, DIAG_USAGE, at_nowhere(),
                    "the target is given twice, as %s and as %.200s", rules->target.name, arch);
    else
        parse_arch(rules->ctx, arch, &rules->target);
    return lbi_rules_end_call(rules);
}
