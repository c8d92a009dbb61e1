/* Turns the editor's options into a request to the library. */
#include "programs/cli/sources.h"
#include "programs/edit/editor.h"

static bool sets_key(int option)
{
    return option >= OPTION_SET;
}

bool editor_asks_for_edits(const struct arguments *arguments)
{
    static const int editing[] = {OPTION_STRIP,         OPTION_RULES, OPTION_FROM_IR,
                                  OPTION_LAUNCH_BOUNDS, OPTION_CLAMP, OPTION_TARGET};

    for (size_t i = 0; i < COUNT_OF(editing); i++)
        if (arguments_has(arguments, editing[i]))
            return true;
    for (size_t i = 0; i < arguments->count; i++)
        if (sets_key(arguments->list[i].id))
            return true;
    return false;
}

static enum lb_status apply_option(const struct argument *argument, enum lb_vendor vendor,
                                   struct lb_rules *rules)
{
    if (sets_key(argument->id))
        return lb_rules_parse(rules, (enum lb_key)(argument->id - OPTION_SET), argument->value);
    switch (argument->id) {
    case OPTION_KERNEL:
        return lb_rules_select(rules, argument->value);
    case OPTION_ARCH:
        return lb_rules_add_arch(rules, argument->value);
    case OPTION_TARGET:
        return lb_rules_set_target(rules, argument->value);
    case OPTION_STRIP:
        return lb_rules_parse_strip(rules, argument->value, vendor);
    case OPTION_LAUNCH_BOUNDS:
        return lb_rules_parse_launch_bounds(rules, argument->value);
    default:
        return LB_OK;
    }
}

static unsigned rules_flags(const struct arguments *arguments, enum lb_vendor vendor)
{
    static const struct {
        int option;
        unsigned flag;
    } flag_options[] = {{OPTION_FORCE, LB_FORCE},
                        {OPTION_IF_UNSET, LB_IF_UNSET},
                        {OPTION_CLAMP, LB_CLAMP},
                        {OPTION_AUDIT, LB_AUDIT},
                        {OPTION_SYCL_ORDER, LB_SYCL_ORDER}};
    /* With the vendor fixed, the table of options already keeps the other's keys out. */
    unsigned flags = vendor == LB_ANY_VENDOR ? LB_ARCH_SELECTS | LB_STRICT_OPTIONS : 0;

    for (size_t i = 0; i < COUNT_OF(flag_options); i++)
        if (arguments_has(arguments, flag_options[i].option))
            flags |= flag_options[i].flag;
    return flags;
}

/* In passes, so that the order of options does not matter. */
enum exit_status editor_build_request(const struct arguments *arguments, enum lb_vendor vendor,
                                      struct lb_ctx *ctx, struct lb_rules *rules,
                                      struct reporter *reporter)
{
    const struct argument *list = arguments->list;
    enum exit_status status = EXIT_CLEAN;

    lb_rules_set_flags(rules, rules_flags(arguments, vendor));
    for (size_t i = 0; status == EXIT_CLEAN && i < arguments->count; i++)
        if (list[i].id == OPTION_WARNING)
            status = exit_status_of(lb_ctx_set_warning(ctx, list[i].value));
    for (size_t i = 0; status == EXIT_CLEAN && i < arguments->count; i++)
        status = exit_status_of(apply_option(&list[i], vendor, rules));
    for (size_t i = 0; status == EXIT_CLEAN && i < arguments->count; i++)
        if (list[i].id == OPTION_RULES)
            status = sources_read_rules(rules, reporter, list[i].value);
    for (size_t i = 0; status == EXIT_CLEAN && i < arguments->count; i++)
        if (list[i].id == OPTION_FROM_IR)
            status = sources_read_ir(rules, reporter, list[i].value);
    return status;
}
