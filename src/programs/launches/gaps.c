#include "programs/launches/gaps.h"

#include "programs/launches/name_kind.h"

static size_t name_count(const struct trace *trace)
{
    return BUF_COUNT(trace->tally->names, struct traced_name);
}

/* That is how `nsys stats -r REPORT:base` and `rocprofv3 --truncate-kernels` leave them. */
static bool has_only_plain_names(const struct trace *trace)
{
    for (size_t i = 0; i < name_count(trace); i++) {
        const struct traced_name *name = tally_name(trace->tally, i);
        if (name->last_trace == trace->number && name_kind_of(name->text) != PLAIN_NAME)
            return false;
    }
    return true;
}

/* `cure` may be NULL. */
static void warn(const struct trace *trace, const char *id, const char *gap, const char *cure)
{
    if (cure)
        report(trace->input.reporter, LB_WARNING, id, trace->input.name, "%s; %s", gap, cure);
    else
        report(trace->input.reporter, LB_WARNING, id, trace->input.name, "%s", gap);
}

static void check_names(struct trace *trace)
{
    const char *cure = trace->profiler->for_symbols;
    const char *gap = NULL;

    if (trace->has_simplified_names)
        gap = "the profiler has simplified the names, so most C++ kernels will not match them";
    else if (cure && has_only_plain_names(trace))
        gap = "no name has a namespace or parameters; if these are C++ kernels, their names were "
              "shortened and will not match";
    if (!gap)
        return;
    warn(trace, "short-names", gap, cure);
    for (size_t i = 0; i < name_count(trace); i++) {
        struct traced_name *name = tally_name(trace->tally, i);
        if (name->last_trace == trace->number)
            name->may_be_short = true;
    }
}

void gaps_report(struct trace *trace)
{
    char gap[160];

    if (trace->all.count == 0) {
        warn(trace, "no-launches", "this trace has no kernel launches",
             trace->profiler->for_launches);
        return;
    }
    if (trace->unsized.count > 0) {
        (void)snprintf(gap, sizeof gap,
                       "the block size is missing for %" PRIu64 " of %" PRIu64
                       " launches, so their kernels get no new thread bound",
                       trace->unsized.count, trace->all.count);
        warn(trace, "unknown-size", gap, trace->profiler->for_sizes);
    }
    if (trace->untimed.count > 0) {
        (void)snprintf(gap, sizeof gap,
                       "the duration is missing for %" PRIu64 " of %" PRIu64
                       " launches, so they have no share of the time",
                       trace->untimed.count, trace->all.count);
        warn(trace, "unknown-time", gap, NULL);
    }
    check_names(trace);
}
