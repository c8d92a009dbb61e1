/* For each kernel the log has:
 *
 *     ptxas info    : Compiling entry function 'k' for 'sm_90'
 *     ptxas info    : Function properties for k
 *         0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
 *     ptxas info    : Used 64 registers, used 1 barriers, 100 bytes smem
 *
 * and for each function that is called, the middle two lines. Its spills count as its caller's.
 * Normally a kernel gets its own copy of each callee, which follows it. Where callees are shared,
 * each appears once, in any place, and the call graph says whose it is. Under -ewp there are
 * both kinds. */
#include "programs/tune/ptxas_log.h"

#include <stdlib.h>

#include "base/text.h"

#define PROPERTIES "Function properties for "

struct spills {
    uint64_t stores, loads;
};

struct callee {
    size_t copies;
    struct spills spills; /* only of one that is shared */
};

struct log_reader {
    const struct module *module;
    struct measurement *kernel; /* NULL while the lines are about one that is not tuned */
    struct slice kernel_symbol, function;
    struct callee
        *of_symbol; /* for each symbol of the call graph; NULL unless callees are shared */
};

/* The number that stands right before `unit` in the line, or `otherwise`. */
static uint32_t figure_before(struct slice line, const char *unit, uint32_t otherwise)
{
    const size_t end = lbi_text_search(line, 0, unit);
    size_t start = end;
    uint64_t figure = 0;

    if (end == line.length)
        return otherwise;
    while (start > 0 && is_digit(line.data[start - 1]))
        start--;
    if (!lbi_text_digits(slice_range(line, start, end), 10, &figure))
        return otherwise;
    return (uint32_t)smaller(figure, UINT32_MAX);
}

/* Empty if the line lacks those words. */
static struct slice text_after(struct slice line, const char *words)
{
    return slice_from(line, lbi_text_search(line, 0, words) + strlen(words));
}

static void add_spills(struct measurement *kernel, struct spills spills)
{
    kernel->spill_stores += spills.stores;
    kernel->spill_loads += spills.loads;
    kernel->spill_cost += spills.stores;
}

/* NULL unless callees may be shared. */
static struct callee *find_callee(const struct log_reader *reader, struct slice name)
{
    const size_t index = lbi_table_get(&reader->module->graph.by_name, name);

    return reader->of_symbol && index != NO_INDEX ? &reader->of_symbol[index] : NULL;
}

static void count_copies(const struct log_reader *reader, struct slice log)
{
    struct slice line;

    while (lbi_text_next_item(&log, '\n', &line)) {
        struct callee *callee = find_callee(reader, lbi_text_trim(text_after(line, PROPERTIES)));
        if (callee)
            callee->copies++;
    }
}

static void read_spills(struct log_reader *reader, struct slice line)
{
    const struct spills spills = {figure_before(line, " bytes spill stores", 0),
                                  figure_before(line, " bytes spill loads", 0)};
    struct callee *callee = find_callee(reader, reader->function);

    if (callee && callee->copies == 1 && !slice_equal(reader->function, reader->kernel_symbol))
        callee->spills = spills;
    else if (reader->kernel)
        add_spills(reader->kernel, spills);
}

static void read_line(struct log_reader *reader, struct slice line)
{
    const struct slice entry = text_after(line, "Compiling entry function '");
    const struct slice function = text_after(line, PROPERTIES);

    if (entry.length > 0) {
        reader->kernel_symbol = slice_range(entry, 0, slice_find(entry, 0, '\''));
        reader->function = reader->kernel_symbol;
        struct tuned_kernel *kernel = module_find_kernel(reader->module, reader->kernel_symbol);
        reader->kernel = kernel ? &kernel->reading : NULL;
    } else if (function.length > 0) {
        reader->function = lbi_text_trim(function);
    } else if (text_after(line, " bytes spill ").length > 0) {
        read_spills(reader, line);
    } else if (text_after(line, ": Used ").length > 0 && reader->kernel &&
               !reader->kernel->is_done) {
        reader->kernel->is_done = true;
        reader->kernel->use.registers = figure_before(line, " registers", 0);
        reader->kernel->use.barriers = figure_before(line, " barriers", LB_NOT_RECORDED);
        reader->kernel->use.shared_bytes = figure_before(line, " bytes smem", 0);
    }
}

bool ptxas_log_read(struct tuner *tuner, const struct job *job, struct slice log)
{
    struct call_graph *graph = &job->module->graph;
    struct log_reader reader = {
        .module = job->module, .kernel_symbol = slice_of(""), .function = slice_of("")};
    struct slice line;

    if (job->module->shares_callees) {
        reader.of_symbol = lbi_ctx_allocate(
            tuner->memory, BUF_COUNT(graph->symbols, struct symbol) + 1, sizeof(struct callee));
        if (!reader.of_symbol)
            return false;
        count_copies(&reader, log);
    }
    while (lbi_text_next_item(&log, '\n', &line))
        read_line(&reader, line);
    if (!reader.of_symbol)
        return true;
    FOR_EACH_ITEM (const struct trial, trial, job->trials) {
        const struct buf *reached = call_graph_reach(graph, slice_of(trial->kernel->symbol));
        FOR_EACH_ITEM (const size_t, index, *reached)
            add_spills(&trial->kernel->reading, reader.of_symbol[*index].spills);
    }
    free(reader.of_symbol);
    return tuner_has_memory(tuner);
}
