/* In a pipe each row stands alone, for grep and sort, and nothing is shortened. On a terminal the
 * file and GPU become a heading, and the name gets what the figures leave of the window. */
#include "programs/edit/resource_table.h"

#include "programs/cli/files.h"
#include "programs/edit/bound_text.h"

#define SPILL_MARK "*"
#define LAUNCH_MARK "!"

enum column {
    MARK,
    ARCH,
    REGISTERS,
    SCALAR_REGISTERS,
    SPILLS,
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

/* From here on a window has room for the block that the occupancy is for, and for wider gaps. */
enum { WIDE_WINDOW = 110 };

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
    const struct lb_kernel *kernel;
    const char *name;
    struct lb_figures figures;
    struct lb_occupancy occupancy;
    bool spills;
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

static void format_place(const struct lb_kernel *kernel, const char *file, char out[PLACE_BYTES])
{
    const struct lb_location at = {.file = file, .member = lb_kernel_location(kernel)->member};

    lb_location_format(&at, out, PLACE_BYTES);
}

static void format_heading(const struct lb_kernel *kernel, const char *file, char out[PLACE_BYTES])
{
    const char *arch = lb_kernel_arch(kernel);

    format_place(kernel, file, out);
    const size_t length = strlen(out);
    (void)snprintf(out + length, PLACE_BYTES - length, ": %s%s%s", lb_kernel_format(kernel),
                   arch[0] ? " for " : "", arch);
}

static void head_module(struct resource_table *table, const struct lb_kernel *kernel)
{
    const char *file = lb_kernel_location(kernel)->file;
    char heading[PLACE_BYTES];

    format_heading(kernel, file, heading);
    if (strcmp(heading, table->heading) == 0)
        return;
    memcpy(table->heading, heading, sizeof heading);
    /* The directory says less than the member, which would be cut. */
    if (strlen(heading) > table->columns->window)
        format_heading(kernel, path_last_name(file), heading);
    if (table->kernels > 0)
        columns_print_line(table->columns, "");
    columns_print_line(table->columns, heading);
    add_headings(table);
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
                           enum column column, char buffer[PLACE_BYTES])
{
    switch (column) {
    case MARK:
        return mark_of(row);
    case ARCH:
        return lb_kernel_arch(row->kernel)[0] ? lb_kernel_arch(row->kernel) : "-";
    case LIMIT:
        return limit_text(table, row->occupancy.limit);
    case BOUNDS:
        bounds_text(row->kernel, table->stage, buffer, PLACE_BYTES);
        return buffer;
    case PLACE:
        format_place(row->kernel, lb_kernel_location(row->kernel)->file, buffer);
        return buffer;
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
    char buffer[PLACE_BYTES];

    if (layout[column].is_figure)
        add_figure(table->columns, column, figure_of(row, column));
    else
        columns_add(table->columns, text_of(table, row, column, buffer));
    if (row->figures.cannot_launch && (marks_row || column == LAUNCHABLE))
        columns_colour(table->columns, LB_ERROR);
    else if (row->spills && (marks_row || column == SPILLS))
        columns_colour(table->columns, LB_WARNING);
}

/* Reads a kernel's figures, and counts it for the closing line. */
static struct row take_row(struct resource_table *table, const struct lb_kernel *kernel,
                           const char *name)
{
    struct row row = {.kernel = kernel,
                      .name = name,
                      .figures = {.size = sizeof row.figures,
                                  .registers = LB_NOT_RECORDED,
                                  .scalar_registers = LB_NOT_RECORDED,
                                  .shared_bytes = LB_NOT_RECORDED,
                                  .stack_bytes = LB_NOT_RECORDED,
                                  .spills = LB_NOT_RECORDED,
                                  .launchable_threads = LB_NOT_RECORDED},
                      .occupancy = {.size = sizeof row.occupancy,
                                    .threads = LB_NOT_RECORDED,
                                    .percent = LB_NOT_RECORDED,
                                    .limit = "-"}};

    table->kernels++;
    if (lb_kernel_figures(kernel, table->stage, &row.figures) != LB_OK) {
        table->uncompiled++;
        return row;
    }
    /* Where it fails, the dashes stay. */
    (void)lb_kernel_occupancy(kernel, table->stage, &row.occupancy);
    if (row.figures.spills == LB_NOT_RECORDED) {
        table->without_spills++;
    } else if (row.figures.spills > 0) {
        row.spills = true;
        table->spilling++;
    }
    if (row.figures.cannot_launch)
        table->unlaunchable++;
    return row;
}

void resource_table_add(struct resource_table *table, const struct lb_kernel *kernel,
                        const char *name)
{
    if (table->kernels == 0) {
        lay_out(table);
        if (!is_terminal(table))
            add_headings(table);
    }
    if (is_terminal(table))
        head_module(table, kernel);
    const struct row row = take_row(table, kernel, name);
    for (enum column column = MARK; column < COLUMN_COUNT; column++)
        if (has_column(table, column))
            add_cell(table, &row, column);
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
    if (table->uncompiled > 0)
        print_count(table, &used, ",", table->uncompiled, "not compiled");
    (void)putchar('\n');
}
