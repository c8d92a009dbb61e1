/* In a pipe each row stands alone, for grep and sort, and nothing is shortened. On a terminal the
 * file and GPU become a heading, and the name gets what the figures leave of the window. */
#include "programs/edit/resource_table.h"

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
    struct lb_kernel *kernel;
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

static void format_place(const struct lb_kernel *kernel, char *out, size_t capacity)
{
    const struct lb_location *at = lb_kernel_location(kernel);

    lb_location_format(&(struct lb_location){.file = at->file, .member = at->member}, out,
                       capacity);
}

static void head_module(struct resource_table *table, const struct lb_kernel *kernel)
{
    const char *arch = lb_kernel_arch(kernel);
    char heading[PLACE_BYTES];

    format_place(kernel, heading, sizeof heading);
    const size_t length = strlen(heading);
    (void)snprintf(heading + length, sizeof heading - length, ": %s%s%s", lb_kernel_format(kernel),
                   arch[0] ? " for " : "", arch);
    if (strcmp(heading, table->heading) == 0)
        return;
    if (table->kernels > 0)
        columns_print_line(table->columns, "");
    columns_print_line(table->columns, heading);
    memcpy(table->heading, heading, sizeof heading);
    add_headings(table);
}

static void add_figure(struct columns *columns, uint32_t figure)
{
    if (figure == LB_NOT_RECORDED)
        columns_add(columns, "-");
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
    case OCCUPANCY:
        if (row->occupancy.percent == LB_NOT_RECORDED)
            return "-";
        (void)snprintf(buffer, PLACE_BYTES, "%" PRIu32 "%%", row->occupancy.percent);
        return buffer;
    case LIMIT:
        return limit_text(table, row->occupancy.limit);
    case BOUNDS:
        bounds_text(row->kernel, table->stage, buffer, PLACE_BYTES);
        return buffer;
    case PLACE:
        format_place(row->kernel, buffer, PLACE_BYTES);
        return buffer;
    default:
        return lb_kernel_name(row->kernel);
    }
}

static void add_cell(const struct resource_table *table, const struct row *row, enum column column)
{
    const uint32_t *const figures[COLUMN_COUNT] = {
        [REGISTERS] = &row->figures.registers, [SCALAR_REGISTERS] = &row->figures.scalar_registers,
        [SPILLS] = &row->figures.spills,       [STACK] = &row->figures.stack_bytes,
        [SHARED] = &row->figures.shared_bytes, [LAUNCHABLE] = &row->figures.launchable_threads,
        [BLOCK] = &row->occupancy.threads};
    const bool marks_row = column == MARK || column == NAME;
    char buffer[PLACE_BYTES];

    if (figures[column])
        add_figure(table->columns, *figures[column]);
    else
        columns_add(table->columns, text_of(table, row, column, buffer));
    if (row->figures.cannot_launch && (marks_row || column == LAUNCHABLE))
        columns_colour(table->columns, LB_ERROR);
    else if (row->spills && (marks_row || column == SPILLS))
        columns_colour(table->columns, LB_WARNING);
}

/* Reads a kernel's figures, and counts it for the closing line. */
static struct row take_row(struct resource_table *table, struct lb_kernel *kernel)
{
    struct row row = {.kernel = kernel,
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

void resource_table_add(struct resource_table *table, struct lb_kernel *kernel)
{
    if (table->kernels == 0) {
        lay_out(table);
        if (!is_terminal(table))
            add_headings(table);
    }
    if (is_terminal(table))
        head_module(table, kernel);
    const struct row row = take_row(table, kernel);
    for (enum column column = MARK; column < COLUMN_COUNT; column++)
        if (has_column(table, column))
            add_cell(table, &row, column);
}

void resource_table_finish(struct resource_table *table)
{
    columns_flush(table->columns);
    if (table->kernels == 0)
        return;
    if (is_terminal(table))
        (void)putchar('\n');
    (void)printf("%" PRIu64 " kernel%s: ", table->kernels, table->kernels == 1 ? "" : "s");
    if (table->uncompiled == table->kernels) {
        (void)puts("no figures until the code is compiled");
        return;
    }
    (void)printf("%" PRIu64 " spilling (" SPILL_MARK "), %" PRIu64 " unable to launch (" LAUNCH_MARK
                 ")",
                 table->spilling, table->unlaunchable);
    if (table->without_spills > 0)
        (void)printf(", %" PRIu64 " with spills not recorded", table->without_spills);
    if (table->uncompiled > 0)
        (void)printf(", %" PRIu64 " not compiled", table->uncompiled);
    (void)putchar('\n');
}
