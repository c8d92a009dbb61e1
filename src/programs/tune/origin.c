#include "programs/tune/origin.h"

#include "base/text.h"

#define ARROW " -> "

enum side { BEFORE, AFTER };
enum { COMPARED_FIGURES = 2 }; /* registers and spills; occupancy depends on the launch too */

/* clang gives a static kernel external linkage, but an L before its name, as in _ZL1kPf. An
 * enumerator among template arguments looks the same, which only keeps a rule longer. */
static bool may_have_namesakes(const struct tuned_kernel *kernel)
{
    const struct call_graph *graph = &kernel->module->graph;
    const char *symbol = kernel->symbol;
    const size_t index = lbi_table_get(&graph->by_name, slice_of(symbol));

    if (index == NO_INDEX || call_graph_symbol(graph, index)->is_local ||
        strstr(symbol, "_GLOBAL__N_") || lb_symbol_depends_on_checkout(symbol))
        return true;
    for (const char *at = strchr(symbol, 'L'); at; at = strchr(at + 1, 'L'))
        if (slice_starts(slice_of(symbol), "_Z") && is_digit((uint8_t)at[1]))
            return true;
    return false;
}

/* The digits on one side of the next arrow, as in "registers 206 -> 64". Empty with no arrow. */
static struct slice next_figure(struct slice *words, enum side side)
{
    const struct slice text = *words;
    size_t start = lbi_text_search(text, 0, ARROW);

    if (start >= text.length)
        return slice_of("");
    *words = slice_from(text, start + strlen(ARROW));
    if (side == AFTER)
        start += strlen(ARROW);
    size_t end = start;
    while (start > 0 && is_digit(text.data[start - 1]))
        start--;
    while (is_digit(slice_at(text, end)))
        end++;
    return slice_range(text, start, end);
}

static bool has_figures_of(struct slice words, struct slice own, enum side side)
{
    for (size_t i = 0; i < COMPARED_FIGURES; i++)
        if (!slice_equal(next_figure(&words, side), next_figure(&own, side)))
            return false;
    return true;
}

enum origin origin_of(const struct tuner *tuner, const struct tuned_kernel *kernel,
                      struct slice words)
{
    char gpu[80];

    (void)snprintf(gpu, sizeof gpu, ": on %s with ", kernel->module->gpu);
    if (!lbi_text_contains(words, gpu))
        return ORIGIN_OTHER_GPU;
    if (!may_have_namesakes(kernel))
        return ORIGIN_THIS_CODE;
    /* The input may have been built without the rule, or with it. */
    struct buf own = buf_new(tuner->memory);
    tuner->back_end->describe_change(&kernel->standing, &kernel->standing, &own);
    const bool is_same = has_figures_of(words, buf_slice(&own), BEFORE) ||
                         (kernel->own_threads > 0 && has_figures_of(words, buf_slice(&own), AFTER));
    lbi_buf_free(&own);
    return is_same ? ORIGIN_THIS_CODE : ORIGIN_MAYBE_NAMESAKE;
}
