#include "programs/launches/gaps.h"

#include "programs/launches/name_kind.h"
#include "programs/launches/name_text.h"

static struct traced_name *name_in_table(const struct trace *trace, size_t index)
{
    return tally_name(trace->tally, BUF_ITEMS(trace->table_names, size_t)[index]);
}

static bool is_qualified(struct slice name)
{
    return name_kind_of((const char *)name.data) != PLAIN_NAME;
}

static bool is_demangled(struct slice name)
{
    return name_kind_of((const char *)name.data) == DEMANGLED_NAME;
}

static bool is_any(struct slice name)
{
    (void)name;
    return true;
}

static bool has_name(const struct trace *trace, bool (*test)(struct slice name))
{
    for (size_t i = 0; i < BUF_COUNT(trace->table_names, size_t); i++)
        if (test(slice_of(name_in_table(trace, i)->text)))
            return true;
    return false;
}

static void mark_short(struct trace *trace, bool (*test)(struct slice name), const char *gap)
{
    for (size_t i = 0; i < BUF_COUNT(trace->table_names, size_t); i++) {
        struct traced_name *name = name_in_table(trace, i);
        if (!test(slice_of(name->text)))
            continue;
        name->may_be_short = true;
        if (!trace->name_gap) {
            trace->name_gap = gap;
            trace->name_gap_cure = trace->profiler->for_symbols;
        }
    }
}

void gaps_end_table(struct trace *trace)
{
    /* No table has started. */
    if (!trace->profiler)
        return;
    if (trace->may_simplify_names && has_name(trace, name_shows_simplifying))
        mark_short(
            trace, is_demangled,
            "the profiler has simplified the names, so most C++ kernels will not match them");
    else if (trace->may_simplify_names && !has_name(trace, name_shows_no_simplifying))
        mark_short(trace, is_demangled,
                   "the profiler drops namespaces by default, so these names may be those of other "
                   "kernels");
    /* That is how `nsys stats -r REPORT:base` and `rocprofv3 --truncate-kernels` leave them. */
    if (trace->profiler->for_symbols && !has_name(trace, is_qualified))
        mark_short(trace, is_any,
                   "no name has a namespace or parameters; if these are C++ kernels, their names "
                   "were shortened and will not match");
    mark_short(trace, name_may_be_altered, "a name seems to be shortened, or to have a prefix");
    trace->may_simplify_names = false;
    trace->table_names.length = 0;
    trace->tally->tables_ended++;
}

/* `cure` may be NULL. */
static void warn(const struct trace *trace, const char *id, const char *gap, const char *cure)
{
    if (cure)
        report(trace->input.reporter, LB_WARNING, id, trace->input.name, "%s; %s", gap, cure);
    else
        report(trace->input.reporter, LB_WARNING, id, trace->input.name, "%s", gap);
}

void gaps_report(struct trace *trace)
{
    char gap[160];

    if (trace->missing_launches)
        warn(trace, "missing-launches", trace->missing_launches, NULL);
    if (trace->nameless > 0) {
        (void)snprintf(
            gap, sizeof gap,
            "the profiler did not know the kernel of %" PRIu64 " launch%s, which %s left out",
            trace->nameless, trace->nameless == 1 ? "" : "es", trace->nameless == 1 ? "is" : "are");
        warn(trace, "missing-launches", gap, NULL);
    }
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
    if (trace->name_gap)
        warn(trace, "short-names", trace->name_gap, trace->name_gap_cure);
}
