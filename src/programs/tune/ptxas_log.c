/* Reads the statistics that `ptxas -v` prints. For each kernel the log has:
 *
 *     ptxas info    : Compiling entry function 'k' for 'sm_90'
 *     ptxas info    : Function properties for k
 *         0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
 *     ptxas info    : Used 64 registers, used 1 barriers, 100 bytes smem
 *
 * and for each function that is called, the middle two lines. Its spills count as its caller's.
 * Normally a kernel gets its own copy of each callee, which follows it. Where callees are shared,
 * each appears once, in any place, and the library says whose it is. Under -ewp there are
 * both kinds. */
#include <stdlib.h>

#include "base/text.h"
#include "programs/tune/tuner.h"

#define PROPERTIES "Function properties for "

/* A function that the log names, where callees may be shared. */
struct callee {
    size_t copies;
    uint64_t spill_stores, spill_loads; /* only of one that is shared */
};

struct log_reader {
    const struct variant *variant;
    struct measurement *kernel; /* NULL while the lines are about one with no candidate */
    bool has_registers;         /* of that kernel */
    struct slice kernel_symbol, function;
    struct buf callees;
    struct table by_name;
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

/* NULL if there is none. */
static struct callee *find_callee(const struct log_reader *reader, struct slice name)
{
    const size_t index = lbi_table_get(&reader->by_name, name);
    return index == NO_INDEX ? NULL : &BUF_ITEMS(reader->callees, struct callee)[index];
}

/* A function that ptxas adds by itself is not in the module, and counts where it appears. */
static void count_copies(struct log_reader *reader, struct slice log)
{
    struct lb_reach reach = {.size = sizeof reach};
    struct slice line;

    while (lbi_text_next_item(&log, '\n', &line)) {
        const struct slice name = lbi_text_trim(lbi_text_after(line, PROPERTIES));
        struct callee *known = find_callee(reader, name);
        char *symbol = string_of(name);
        if (known) {
            known->copies++;
        } else if (lb_calls_reach(reader->variant->module->calls, symbol, &reach) == LB_OK) {
            lbi_table_put(&reader->by_name, name, BUF_COUNT(reader->callees, struct callee));
            lbi_buf_append(&reader->callees, &(struct callee){.copies = 1}, sizeof *known);
        }
        free(symbol);
    }
}

static void read_spills(struct log_reader *reader, struct slice line)
{
    const uint32_t stores = figure_before(line, " bytes spill stores", 0);
    const uint32_t loads = figure_before(line, " bytes spill loads", 0);
    struct callee *callee = find_callee(reader, reader->function);

    if (callee && callee->copies == 1 && !slice_equal(reader->function, reader->kernel_symbol)) {
        *callee = (struct callee){1, stores, loads};
    } else if (reader->kernel) {
        reader->kernel->spill_stores += stores;
        reader->kernel->spill_loads += loads;
    }
}

static void read_line(struct log_reader *reader, struct slice line)
{
    const struct slice entry = lbi_text_after(line, "Compiling entry function '");
    const struct slice function = lbi_text_after(line, PROPERTIES);

    if (entry.length > 0) {
        reader->function = reader->kernel_symbol = slice_head(entry, slice_find(entry, 0, '\''));
        struct candidate *candidate = variant_find(reader->variant, reader->kernel_symbol);
        reader->kernel = candidate ? &candidate->measured : NULL;
        reader->has_registers = false;
    } else if (function.length > 0) {
        reader->function = lbi_text_trim(function);
    } else if (lbi_text_after(line, " bytes spill ").length > 0) {
        read_spills(reader, line);
    } else if (lbi_text_after(line, ": Used ").length > 0 && reader->kernel &&
               !reader->has_registers) {
        uint32_t *figures = reader->kernel->record.figures;
        reader->has_registers = true;
        figures[LB_FIELD_REGISTERS] = figure_before(line, " registers", 0);
        figures[LB_FIELD_SHARED_BYTES] = figure_before(line, " bytes smem", 0);
        /* The logs of CUDA 12.0 and 12.4 count no barriers, but their cubins do. */
        figures[LB_FIELD_BARRIERS] = figure_before(line, " barriers", figures[LB_FIELD_BARRIERS]);
    }
}

static void add_shared_callees(const struct log_reader *reader, struct candidate *candidate)
{
    struct lb_reach reach = {.size = sizeof reach};

    lb_calls_reach(reader->variant->module->calls, candidate->kernel->symbol, &reach);
    for (size_t i = 0; i < reach.callee_count; i++) {
        const struct callee *callee = find_callee(reader, slice_of(reach.callees[i]));
        if (callee) {
            candidate->measured.spill_stores += callee->spill_stores;
            candidate->measured.spill_loads += callee->spill_loads;
        }
    }
}

void ptxas_log_read(const struct variant *variant, struct slice log)
{
    struct log_reader reader = {.variant = variant,
                                .kernel_symbol = slice_of(""),
                                .function = slice_of(""),
                                .callees = new_buf(),
                                .by_name = {.ctx = program_memory()}};
    struct slice line;

    if (variant->module->shares_callees)
        count_copies(&reader, log);
    while (lbi_text_next_item(&log, '\n', &line))
        read_line(&reader, line);
    if (variant->module->shares_callees)
        FOR_EACH_ITEM (struct candidate *const, candidate, variant->candidates)
            add_shared_callees(&reader, *candidate);
    lbi_buf_free(&reader.callees);
    lbi_table_free(&reader.by_name);
}
