/* What the text of a demangled name shows of how a profiler or a damaged file has changed it. */
#include "base/text.h"
#include "programs/launches/trace.h"

static size_t count_of(struct slice text, uint8_t c)
{
    size_t count = 0;

    for (size_t at = slice_find(text, 0, c); at < text.length; at = slice_find(text, at + 1, c))
        count++;
    return count;
}

/* From the right, since only the kernel's brackets are sure to pair. A slash of its own, from a
 * division or an operator, is always inside them. */
struct slice name_without_range(struct slice name)
{
    int64_t parentheses = 0;
    int64_t angles = 0;

    if (slice_find(name, 0, '/') == name.length)
        return name;
    for (size_t end = name.length; end > 0; end--) {
        const uint8_t c = name.data[end - 1];
        if (c == '/' && parentheses == 0 && angles == 0 && end < name.length)
            return slice_from(name, end);
        parentheses += (c == ')') - (c == '(');
        if (parentheses == 0)
            angles += (c == '>') - (c == '<');
    }
    return name;
}

bool name_may_be_altered(struct slice name)
{
    if (slice_ends(name, "...") || lbi_text_contains(name, "\xE2\x80\xA6"))
        return true;
    /* An operator such as > hides where the kernel's own name starts. */
    return count_of(name, '/') > 0 && count_of(name, '<') != count_of(name, '>');
}

bool name_is_cut(struct slice name)
{
    if (slice_ends(name, "::") || count_of(name, '(') > count_of(name, ')'))
        return true;
    return !slice_ends(name, ")") && count_of(name, '<') > 0 && count_of(name, '>') == 0;
}

struct slice name_last_word(struct slice name)
{
    size_t start = 0;
    size_t end = 0;
    size_t depth = 0;

    for (size_t at = 0; at < name.length; at++) {
        const uint8_t c = name.data[at];
        if (c == '<' || c == '(' || c == '[') {
            depth++;
        } else if (depth > 0 && (c == '>' || c == ')' || c == ']')) {
            depth--;
        } else if (depth == 0 && is_word_character(c)) {
            if (end != at)
                start = at;
            end = at + 1;
        }
    }
    return slice_range(name, start, end);
}

/* ---- The names of one table ----
 *
 * Nsight Compute simplifies names by default. That drops namespaces, which cannot be seen, so the
 * only proof that it was off is a name with something else that it would have dropped. */

static bool starts_argument(struct slice name, size_t at)
{
    const struct slice before = slice_range(name, 0, at);

    return slice_ends(before, "<") || slice_ends(before, ", ");
}

/* It turns "(int)16" into "16", and cuts "<unnamed>::" in two. */
static bool shows_simplifying(struct slice name)
{
    const size_t unnamed = lbi_text_search(name, 0, "unnamed>::");

    if (unnamed < name.length && !slice_ends(slice_range(name, 0, unnamed), "<"))
        return true;
    for (size_t at = 1; at < name.length; at++)
        if (is_digit(name.data[at]) && starts_argument(name, at))
            return true;
    return false;
}

static bool shows_no_simplifying(struct slice name)
{
    static const char *const casts[] = {"(int)", "(bool)", "(unsigned int)", "(long)",
                                        "(unsigned long)"};

    for (size_t at = slice_find(name, 0, '('); at < name.length; at = slice_find(name, at + 1, '('))
        for (size_t i = 0; i < COUNT_OF(casts); i++)
            if (starts_argument(name, at) && slice_starts(slice_from(name, at), casts[i]) &&
                is_digit(slice_at(name, at + strlen(casts[i]))))
                return true;
    return slice_starts(name, "<unnamed>::");
}

static bool is_qualified(struct slice name)
{
    return lb_name_classify((const char *)name.data) != LB_NAME_PLAIN;
}

static bool is_demangled(struct slice name)
{
    return lb_name_classify((const char *)name.data) == LB_NAME_DEMANGLED;
}

static bool is_any(struct slice name)
{
    (void)name;
    return true;
}

static bool has_name(const struct trace *trace, bool (*test)(struct slice name))
{
    FOR_EACH_ITEM (const size_t, index, trace->table_names)
        if (test(slice_of(tally_name(&trace->tally, *index)->text)))
            return true;
    return false;
}

static void mark_short(struct trace *trace, bool (*test)(struct slice name), const char *gap)
{
    FOR_EACH_ITEM (const size_t, index, trace->table_names) {
        struct traced_name *name = tally_name(&trace->tally, *index);
        if (!test(slice_of(name->text)))
            continue;
        name->may_be_short = true;
        if (!trace->name_gap) {
            trace->name_gap = gap;
            trace->name_gap_cure = trace->profiler->for_symbols;
        }
    }
}

void trace_end_table(struct trace *trace)
{
    /* No table has started. */
    if (!trace->profiler)
        return;
    if (trace->may_simplify_names && has_name(trace, shows_simplifying))
        mark_short(
            trace, is_demangled,
            "the profiler has simplified the names, so most C++ kernels will not match them");
    else if (trace->may_simplify_names && !has_name(trace, shows_no_simplifying))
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
    trace->tables_ended++;
}
