/* In a pipe each row stands alone, for grep and sort, and nothing is shortened. On a terminal the
 * file and GPU become a heading, and the name gets what the figures leave of the window.
 *
 * Parameters would take most of that room, so only overloads get them. To find those, the rows of
 * a module wait until it ends. */
#include "programs/edit/resource_table.h"

#include <stdlib.h>

#include "base/table.h"
#include "programs/cli/files.h"
#include "programs/edit/bound_text.h"
#include "programs/edit/signature.h"

#define SPILL_MARK "*"
#define LAUNCH_MARK "!"

enum column {
    MARK,
    ARCH,
    REGISTERS,
    SCALAR_REGISTERS,
    SPILLS,
    SCALAR_SPILLS,
    STACK,
    SHARED,
    LAUNCHABLE,
    BLOCK,
    OCCUPANCY,
    LIMIT,
    BOUNDS,
    PLACE,
    NAME,
    COLUMN_COUNT
};

_Static_assert((size_t)COLUMN_COUNT <= MOST_COLUMNS, "struct columns must hold them all");

/* From here on a window has room for the block that the occupancy is for, and for wider gaps. */
enum { WIDE_WINDOW = 110 };
/* PTX of any length streams, so past this many rows a module is printed in parts. */
enum { MOST_WAITING_ROWS = 1 << 16 };
enum { PLACE_BYTES = 8192 };

static const struct {
    const char *nvidia, *amd; /* the headings */
    size_t width;             /* enough for most values, so that all modules line up alike */
    bool is_figure;
} layout[COLUMN_COUNT] = {
    [MARK] = {"", "", 1, false},
    [ARCH] = {"ARCH", "ARCH", 0, false},
    [REGISTERS] = {"REGS", "VGPR", 0, true},
    [SCALAR_REGISTERS] = {NULL, "SGPR", 0, true},
    [SPILLS] = {"SPILLS", "SPILLS", 0, true},
    [SCALAR_SPILLS] = {NULL, "SSPILL", 0, true},
    [STACK] = {"STACK", "STACK", 0, true},
    [SHARED] = {"SHARED", "LDS", 5, true},
    [LAUNCHABLE] = {"MAX", "MAX", 4, true},
    [BLOCK] = {"BLOCK", "BLOCK", 0, true},
    [OCCUPANCY] = {"OCC", "OCC", 4, true},
    [LIMIT] = {"LIMIT", "LIMIT", 5, false},
    [BOUNDS] = {"BOUNDS", "BOUNDS", 0, false},
    [PLACE] = {"FILE", "FILE", 0, false},
    [NAME] = {"KERNEL", "KERNEL", 0, false},
};

struct row {
    const char *symbol, *name, *bounds;
    struct lb_figures figures;
    struct lb_occupancy occupancy;
    bool is_compiled, spills, is_overload;
    bool shows_request; /* its bounds are not yet the input's */
};

static bool is_terminal(const struct resource_table *table)
{
    return table->columns->window > 0;
}

static bool is_narrow(const struct resource_table *table)
{
    return is_terminal(table) && table->columns->window < WIDE_WINDOW;
}

static const char *heading_of(const struct resource_table *table, enum column column)
{
    return table->vendor == LB_AMD ? layout[column].amd : layout[column].nvidia;
}

static bool has_column(const struct resource_table *table, enum column column)
{
    if (column == ARCH || column == BOUNDS || column == PLACE)
        return !is_terminal(table);
    if (column == BLOCK)
        return !is_narrow(table);
    return heading_of(table, column) != NULL;
}

static void lay_out(struct resource_table *table)
{
    struct columns *columns = table->columns;

    columns->window = columns_terminal_width();
    columns->is_tight = is_narrow(table);
    for (enum column column = MARK; column < COLUMN_COUNT; column++) {
        if (!has_column(table, column))
            continue;
        columns->widths[columns->count] = layout[column].width;
        columns->right_aligned[columns->count] = layout[column].is_figure;
        columns->count++;
    }
}

static void add_headings(struct resource_table *table)
{
    for (enum column column = MARK; column < COLUMN_COUNT; column++)
        if (has_column(table, column))
            columns_add(table->columns, heading_of(table, column));
}

static void format_heading(const struct table_module *module, const char *file, const char *remark,
                           char out[PLACE_BYTES])
{
    lb_location_format(&(struct lb_location){.file = file, .member = module->member}, out,
                       PLACE_BYTES);
    const size_t length = strlen(out);
    (void)snprintf(out + length, PLACE_BYTES - length, ": %s%s%s%s", module->format,
                   module->arch[0] ? " for " : "", module->arch, remark);
}

static void print_heading(const struct resource_table *table, const char *remark)
{
    const struct table_module *module = &table->module;
    char heading[PLACE_BYTES];

    format_heading(module, module->file, remark, heading);
    /* The directory says less than the member, which would be cut. */
    if (strlen(heading) > table->columns->window)
        format_heading(module, path_last_name(module->file), remark, heading);
    if (table->has_printed)
        columns_print_line(table->columns, "");
    columns_print_line(table->columns, heading);
}

static void add_figure(struct columns *columns, enum column column, uint32_t figure)
{
    if (figure == LB_NOT_RECORDED)
        columns_add(columns, "-");
    else if (column == OCCUPANCY)
        columns_add_percent(columns, figure);
    else
        columns_add_number(columns, figure);
}

static const char *mark_of(const struct row *row)
{
    if (row->figures.cannot_launch)
        return LAUNCH_MARK;
    return row->spills ? SPILL_MARK : "";
}

/* In a narrow window these would take a third of the name. */
static const char *limit_text(const struct resource_table *table, const char *limit)
{
    static const struct {
        const char *limit, *brief;
    } briefs[] = {{"registers", "regs"},
                  {"shared memory", "smem"},
                  {"barriers", "bars"},
                  {"group size", "group"},
                  {"blocks", "block"}};

    for (size_t i = 0; is_narrow(table) && i < COUNT_OF(briefs); i++)
        if (strcmp(limit, briefs[i].limit) == 0)
            return briefs[i].brief;
    return limit;
}

static const char *text_of(const struct resource_table *table, const struct row *row,
                           enum column column)
{
    switch (column) {
    case MARK:
        return mark_of(row);
    case ARCH:
        return table->module.arch[0] ? table->module.arch : "-";
    case LIMIT:
        return limit_text(table, row->occupancy.limit);
    case BOUNDS:
        return row->bounds;
    case PLACE:
        return table->module.place;
    default:
        return row->name;
    }
}

static uint32_t figure_of(const struct row *row, enum column column)
{
    switch (column) {
    case REGISTERS:
        return row->figures.registers;
    case SCALAR_REGISTERS:
        return row->figures.scalar_registers;
    case SPILLS:
        return row->figures.spills;
    case SCALAR_SPILLS:
        return row->figures.scalar_spills;
    case STACK:
        return row->figures.stack_bytes;
    case SHARED:
        return row->figures.shared_bytes;
    case LAUNCHABLE:
        return row->figures.launchable_threads;
    case BLOCK:
        return row->occupancy.threads;
    default:
        return row->occupancy.percent;
    }
}

static void add_cell(const struct resource_table *table, const struct row *row, enum column column)
{
    const bool marks_row = column == MARK || column == NAME;

    if (layout[column].is_figure)
        add_figure(table->columns, column, figure_of(row, column));
    else
        columns_add(table->columns, text_of(table, row, column));
    if (row->figures.cannot_launch && (marks_row || column == LAUNCHABLE))
        columns_colour(table->columns, LB_ERROR);
    else if (row->spills && (marks_row || column == SPILLS || column == SCALAR_SPILLS))
        columns_colour(table->columns, LB_WARNING);
}

/* The empty text when out of memory, which fails the run. */
static const char *keep(struct resource_table *table, const char *text)
{
    const char *copy = lbi_arena_copy(&table->strings, slice_of(text));

    return copy ? copy : "";
}

static void mark_overloads(const struct resource_table *table, struct row *rows, size_t count)
{
    struct table by_name = {.ctx = table->ctx};

    lbi_table_reserve(&by_name, count);
    for (size_t i = 0; i < count; i++) {
        size_t earlier = NO_INDEX;
        lbi_table_exchange(&by_name, slice_of(rows[i].name), i, &earlier);
        if (earlier != NO_INDEX && strcmp(rows[earlier].symbol, rows[i].symbol) != 0)
            rows[earlier].is_overload = rows[i].is_overload = true;
    }
    lbi_table_free(&by_name);
}

static void print_row(const struct resource_table *table, struct row row)
{
    char *signature = row.is_overload ? signature_of(row.symbol) : NULL;

    if (signature)
        row.name = signature;
    else if (row.is_overload)
        table->columns->reporter->lost_output = true;
    for (enum column column = MARK; column < COLUMN_COUNT; column++)
        if (has_column(table, column))
            add_cell(table, &row, column);
    free(signature);
}

static void print_rows(struct resource_table *table, struct row *rows, size_t count)
{
    /* With no column for the bounds, these rows would hold nothing but dashes. */
    if (is_terminal(table) && !rows[0].is_compiled) {
        char remark[64];
        (void)snprintf(remark, sizeof remark, ", %zu kernel%s", count, count == 1 ? "" : "s");
        print_heading(table, remark);
        return;
    }
    if (is_terminal(table))
        print_heading(table, "");
    if (is_terminal(table) || !table->has_printed)
        add_headings(table);
    mark_overloads(table, rows, count);
    for (size_t i = 0; i < count; i++)
        print_row(table, rows[i]);
}

static void end_module(struct resource_table *table)
{
    if (table->rows.length > 0) {
        print_rows(table, BUF_ITEMS(table->rows, struct row), BUF_COUNT(table->rows, struct row));
        table->has_printed = true;
    }
    table->rows.length = 0;
    lbi_arena_free(&table->strings);
}

static void start_module(struct resource_table *table, const struct lb_kernel *kernel)
{
    const struct lb_location *at = lb_kernel_location(kernel);
    struct table_module *module = &table->module;
    char place[PLACE_BYTES];

    lb_location_format(&(struct lb_location){.file = at->file, .member = at->member}, place,
                       sizeof place);
    module->place = keep(table, place);
    module->file = keep(table, at->file);
    module->member = at->member ? keep(table, at->member) : NULL;
    module->format = keep(table, lb_kernel_format(kernel));
    module->arch = keep(table, lb_kernel_arch(kernel));
}

static bool is_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool continues_module(const struct resource_table *table, const struct lb_kernel *kernel)
{
    const struct lb_location *at = lb_kernel_location(kernel);
    const struct table_module *module = &table->module;
    const size_t waiting = BUF_COUNT(table->rows, struct row);

    if (waiting == 0 || waiting == MOST_WAITING_ROWS)
        return false;
    return is_same_text(module->file, at->file) && is_same_text(module->member, at->member) &&
           is_same_text(module->format, lb_kernel_format(kernel)) &&
           is_same_text(module->arch, lb_kernel_arch(kernel));
}

static bool is_some(uint32_t figure)
{
    return figure != LB_NOT_RECORDED && figure > 0;
}

static struct row read_row(struct resource_table *table, const struct lb_kernel *kernel,
                           const char *name)
{
    struct row row = {.figures = {.size = sizeof row.figures,
                                  .registers = LB_NOT_RECORDED,
                                  .scalar_registers = LB_NOT_RECORDED,
                                  .shared_bytes = LB_NOT_RECORDED,
                                  .stack_bytes = LB_NOT_RECORDED,
                                  .spills = LB_NOT_RECORDED,
                                  .scalar_spills = LB_NOT_RECORDED,
                                  .launchable_threads = LB_NOT_RECORDED},
                      .occupancy = {.size = sizeof row.occupancy,
                                    .threads = LB_NOT_RECORDED,
                                    .percent = LB_NOT_RECORDED,
                                    .limit = "-"}};

    row.symbol = keep(table, lb_kernel_symbol(kernel));
    row.name = keep(table, name);
    row.bounds = keep(table, bounds_text(kernel, table->stage).text);
    if (table->stage == LB_AFTER)
        row.shows_request = strcmp(row.bounds, bounds_text(kernel, LB_BEFORE).text) != 0;
    /* Where these fail, the dashes stay. */
    row.is_compiled = lb_kernel_figures(kernel, table->stage, &row.figures) == LB_OK;
    (void)lb_kernel_occupancy(kernel, table->stage, &row.occupancy);
    /* Where the spills of callees are not known, the kernel's own still are. */
    row.spills = is_some(row.figures.spills) || is_some(row.figures.noted_spills) ||
                 is_some(row.figures.noted_scalar_spills);
    return row;
}

/* For the closing line. */
static void count_row(struct resource_table *table, const struct row *row)
{
    table->kernels++;
    if (!row->is_compiled)
        table->uncompiled++;
    else if (row->figures.spills == LB_NOT_RECORDED)
        table->without_spills++;
    if (row->spills)
        table->spilling++;
    if (row->figures.cannot_launch)
        table->unlaunchable++;
    if (row->is_compiled && row->shows_request)
        table->requested++;
}

void resource_table_add(struct resource_table *table, const struct lb_kernel *kernel,
                        const char *name)
{
    if (table->kernels == 0) {
        table->rows = buf_new(table->ctx);
        table->strings.ctx = table->ctx;
        lay_out(table);
    }
    if (!continues_module(table, kernel)) {
        end_module(table);
        start_module(table, kernel);
    }
    const struct row row = read_row(table, kernel, name);
    count_row(table, &row);
    lbi_buf_append(&table->rows, &row, sizeof row);
}

/* Continues the closing line, of which `used` characters are printed. A window breaks it between
 * counts, and not in a word. */
static void print_count(const struct resource_table *table, size_t *used, const char *separator,
                        uint64_t count, const char *what)
{
    char text[64];

    (void)snprintf(text, sizeof text, "%" PRIu64 " %s", count, what);
    const size_t width = strlen(separator) + 1 + strlen(text);
    const bool wraps = is_terminal(table) && *used + width >= table->columns->window;
    (void)printf("%s%c%s", separator, wraps ? '\n' : ' ', text);
    *used = wraps ? strlen(text) : *used + width;
}

void resource_table_finish(struct resource_table *table)
{
    char total[32];

    ctx_start_call(table->ctx);
    end_module(table);
    lbi_buf_free(&table->rows);
    if (!ctx_can_go_on(table->ctx))
        table->columns->reporter->lost_output = true;
    columns_flush(table->columns);
    if (table->kernels == 0)
        return;
    if (is_terminal(table))
        (void)putchar('\n');
    (void)snprintf(total, sizeof total, "%" PRIu64 " kernel%s", table->kernels,
                   table->kernels == 1 ? "" : "s");
    (void)fputs(total, stdout);
    if (table->uncompiled == table->kernels) {
        (void)puts(": no figures until the code is compiled");
        return;
    }
    size_t used = strlen(total);
    print_count(table, &used, ":", table->spilling, "spilling (" SPILL_MARK ")");
    print_count(table, &used, ",", table->unlaunchable, "unable to launch (" LAUNCH_MARK ")");
    if (table->without_spills > 0)
        print_count(table, &used, ",", table->without_spills, "with spills not recorded");
    if (table->requested > 0)
        print_count(table, &used, ",", table->requested, "with bounds that are only requested");
    if (table->uncompiled > 0)
        print_count(table, &used, ",", table->uncompiled, "in PTX or IR");
    (void)putchar('\n');
}
