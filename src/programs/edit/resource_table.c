/* In a pipe each row stands alone, for grep and sort: nothing is shortened, and the columns depend
 * only on the vendors. On a terminal the file and GPU become a heading, columns with nothing to say
 * go, and the name gets what the figures leave of the window. */
#include "programs/edit/resource_table.h"

#include <stdlib.h>

#include "programs/cli/files.h"
#include "programs/cli/memory.h"
#include "programs/records/bound_text.h"

#define SPILL_MARK "*"
#define LAUNCH_MARK "!"

enum { FILE_NAME_IN_NARROW_WINDOW = 12, FILE_NAME_IN_WIDE_WINDOW = 24 };
enum { NVIDIA_BIT = 1 << LB_NVIDIA, AMD_BIT = 1 << LB_AMD };

enum content { FIGURE, MARK, ARCH, LIMIT, BOUNDS, PLACE, NAME };

/* When a terminal has the column. A pipe has them all. */
enum need {
    ALWAYS,
    IF_COMPILED,
    IF_ANY,     /* some row has more than 0 */
    IF_WIDE,    /* and compiled */
    IF_ROOM,    /* the same, or a heading has taken the GPU and the file */
    IF_SOURCE,  /* no row is compiled */
    IF_MODULES, /* there are several */
    IF_FILES
};

struct column {
    enum content content;
    enum need need;
    const char *heading; /* a figure has its field's */
    enum lb_field field;
    unsigned width; /* enough for most values, so that all modules line up alike */
};

static const struct column layout[] = {
    {MARK, ALWAYS, .heading = "", .width = 1},
    {ARCH, IF_MODULES, .heading = "ARCH"},
    {FIGURE, IF_COMPILED, .field = LB_FIELD_REGISTERS},
    {FIGURE, IF_ROOM, .field = LB_FIELD_SCALAR_REGISTERS},
    {FIGURE, IF_ANY, .field = LB_FIELD_ACCUMULATOR_REGISTERS},
    {FIGURE, IF_COMPILED, .field = LB_FIELD_SPILLS},
    {FIGURE, IF_ANY, .field = LB_FIELD_SCALAR_SPILLS},
    {FIGURE, IF_COMPILED, .field = LB_FIELD_STACK_BYTES},
    {FIGURE, IF_COMPILED, .field = LB_FIELD_SHARED_BYTES, .width = 5},
    {FIGURE, IF_ROOM, .field = LB_FIELD_LAUNCHABLE_THREADS, .width = 4},
    {FIGURE, IF_WIDE, .field = LB_FIELD_THREADS},
    {FIGURE, IF_COMPILED, .field = LB_FIELD_PERCENT, .width = 4},
    {LIMIT, IF_COMPILED, .heading = "LIMIT", .width = 5},
    {BOUNDS, IF_SOURCE, .heading = "BOUNDS"},
    {PLACE, IF_FILES, .heading = "FILE"},
    {NAME, ALWAYS, .heading = "KERNEL"},
};

_Static_assert(COUNT_OF(layout) <= MOST_COLUMNS, "struct columns must hold them all");

/* What the rows under one line of headings have. */
struct survey {
    unsigned vendors;
    bool has_compiled, has_modules, has_files;
    bool has_agprs, has_scalar_spills;
};

static bool is_terminal(const struct resource_table *table)
{
    return table->columns->window > 0;
}

static uint32_t first_recorded(const struct lb_record *record, enum lb_field field,
                               enum lb_field otherwise)
{
    if (record->figures[field] != LB_NOT_RECORDED)
        return record->figures[field];
    return record->figures[otherwise] != LB_NOT_RECORDED ? record->figures[otherwise] : 0;
}

uint32_t known_spills(const struct lb_record *record)
{
    return first_recorded(record, LB_FIELD_SPILLS, LB_FIELD_NOTED_SPILLS);
}

uint32_t known_scalar_spills(const struct lb_record *record)
{
    return first_recorded(record, LB_FIELD_SCALAR_SPILLS, LB_FIELD_NOTED_SCALAR_SPILLS);
}

static bool spills(const struct lb_record *record)
{
    return known_spills(record) > 0 || known_scalar_spills(record) > 0;
}

static struct survey survey_rows(const struct listing_row *rows, size_t count)
{
    struct survey survey = {0};

    for (size_t i = 0; i < count; i++) {
        const struct lb_record *record = &rows[i].record;
        const uint32_t agprs = record->figures[LB_FIELD_ACCUMULATOR_REGISTERS];
        survey.vendors |= record->vendor == LB_AMD ? AMD_BIT : NVIDIA_BIT;
        survey.has_compiled |= (record->flags & LB_COMPILED) != 0;
        survey.has_agprs |= agprs > 0 && agprs != LB_NOT_RECORDED;
        survey.has_scalar_spills |= known_scalar_spills(record) > 0;
        survey.has_modules |= rows[i].place != rows[0].place;
        if (!survey.has_files && rows[i].place != rows[0].place)
            survey.has_files = strcmp(rows[i].location.file, rows[0].location.file) != 0;
    }
    return survey;
}

static bool is_needed(const struct resource_table *table, const struct column *column,
                      const struct survey *survey)
{
    switch (column->need) {
    case IF_COMPILED:
        return survey->has_compiled;
    case IF_ANY:
        return column->field == LB_FIELD_SCALAR_SPILLS ? survey->has_scalar_spills
                                                       : survey->has_agprs;
    case IF_WIDE:
        return survey->has_compiled && !columns_are_narrow(table->columns);
    case IF_ROOM:
        return survey->has_compiled && !(columns_are_narrow(table->columns) && survey->has_modules);
    case IF_SOURCE:
        return !survey->has_compiled;
    case IF_MODULES:
        return survey->has_modules;
    case IF_FILES:
        return survey->has_files;
    default:
        return true;
    }
}

/* NULL if neither vendor has the column. Where both do, NVIDIA's word is the more general. */
static const char *heading_of(const struct column *column, unsigned vendors)
{
    const struct lb_field_info *field = lb_field_describe(column->field);

    if (column->content != FIGURE)
        return column->heading;
    if ((vendors & NVIDIA_BIT) && field->nvidia_heading)
        return field->nvidia_heading;
    return vendors & AMD_BIT ? field->amd_heading : NULL;
}

static void start_columns(struct resource_table *table, const struct survey *survey)
{
    struct columns *columns = table->columns;

    columns_flush(columns);
    columns->is_tight = columns_are_narrow(table->columns);
    columns->count = 0;
    table->vendors = survey->vendors;
    for (const struct column *column = layout; column < layout + COUNT_OF(layout); column++) {
        if (!heading_of(column, table->vendors) ||
            (is_terminal(table) && !is_needed(table, column, survey)))
            continue;
        columns->widths[columns->count] = column->width;
        columns->right_aligned[columns->count] = column->content == FIGURE;
        table->shown[columns->count++] = column;
    }
    for (size_t i = 0; i < columns->count; i++)
        columns_add(columns, heading_of(table->shown[i], table->vendors));
}

static char *module_heading(const struct listing_row *row, const char *file, const char *remark)
{
    const char *member = row->location.member;

    return string_printf("%s%s%s%s: %s%s%s%s", file, member ? "(" : "", member ? member : "",
                         member ? ")" : "", row->record.format, row->record.arch[0] ? " for " : "",
                         row->record.arch, remark);
}

static void print_module_heading(const struct resource_table *table, const struct listing_row *row,
                                 size_t count)
{
    char remark[64] = "";

    if (!(row->record.flags & LB_COMPILED))
        (void)snprintf(remark, sizeof remark, ", %zu kernel%s", count, plural(count));
    char *heading = module_heading(row, row->location.file, remark);
    /* The directory says less than the member, which would be cut. */
    if (strlen(heading) > table->columns->window) {
        free(heading);
        heading = module_heading(row, path_last_name(row->location.file), remark);
    }
    if (table->kernels > 0)
        columns_print_line(table->columns, "");
    columns_print_line(table->columns, heading);
    free(heading);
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

    for (size_t i = 0; columns_are_narrow(table->columns) && i < COUNT_OF(briefs); i++)
        if (strcmp(limit, briefs[i].limit) == 0)
            return briefs[i].brief;
    return limit;
}

static void add_figure(struct columns *columns, enum lb_field field, uint32_t figure)
{
    if (figure == LB_NOT_RECORDED)
        columns_add(columns, "-");
    else if (field == LB_FIELD_PERCENT)
        columns_add_percent(columns, figure);
    else
        columns_add_number(columns, figure);
}

static void add_place(const struct resource_table *table, const struct listing_row *row)
{
    if (is_terminal(table))
        columns_add_within(table->columns, path_last_name(row->location.file),
                           columns_are_narrow(table->columns) ? FILE_NAME_IN_NARROW_WINDOW
                                                              : FILE_NAME_IN_WIDE_WINDOW);
    else
        columns_add(table->columns, row->place);
}

static void add_name(struct columns *columns, const struct listing_row *row)
{
    char *signature = row->label.is_overload ? signature_of_symbol(row->record.symbol) : NULL;

    columns_add(columns, signature ? signature : row->label.name);
    free(signature);
}

static const char *text_of(const struct resource_table *table, const struct lb_record *record,
                           enum content content)
{
    if (content == ARCH)
        return record->arch[0] ? record->arch : "-";
    if (content == LIMIT)
        return record->limit ? limit_text(table, record->limit) : "-";
    if (record->flags & LB_CANNOT_LAUNCH)
        return LAUNCH_MARK;
    return spills(record) ? SPILL_MARK : "";
}

static void colour_cell(struct columns *columns, const struct lb_record *record,
                        const struct column *column)
{
    const bool marks_row = column->content == MARK || column->content == NAME;
    const enum lb_field field = column->field;

    if ((record->flags & LB_CANNOT_LAUNCH) && (marks_row || field == LB_FIELD_LAUNCHABLE_THREADS))
        columns_colour(columns, RED);
    else if (spills(record) &&
             (marks_row || field == LB_FIELD_SPILLS || field == LB_FIELD_SCALAR_SPILLS))
        columns_colour(columns, MAGENTA);
}

static void print_row(const struct resource_table *table, const struct listing_row *row,
                      const char *bounds)
{
    struct columns *columns = table->columns;

    for (size_t i = 0; i < columns->count; i++) {
        const struct column *column = table->shown[i];
        if (column->content == FIGURE)
            add_figure(columns, column->field, row->record.figures[column->field]);
        else if (column->content == BOUNDS)
            columns_add(columns, bounds);
        else if (column->content == PLACE)
            add_place(table, row);
        else if (column->content == NAME)
            add_name(columns, row);
        else
            columns_add(columns, text_of(table, &row->record, column->content));
        if (is_terminal(table))
            colour_cell(columns, &row->record, column);
    }
}

/* For the closing line. */
static void count_row(struct resource_table *table, const struct listing_row *row)
{
    const struct lb_record *record = &row->record;

    table->kernels++;
    if (!(record->flags & LB_COMPILED)) {
        table->uncompiled++;
        return;
    }
    if (record->figures[LB_FIELD_SPILLS] == LB_NOT_RECORDED)
        table->without_spills++;
    if (spills(record))
        table->spilling++;
    if (record->flags & LB_CANNOT_LAUNCH)
        table->unlaunchable++;
    if (row->shows_request)
        table->requested++;
}

/* Returns whether the rows themselves are to be shown. */
static bool start_section(struct resource_table *table, const struct listing_row *rows,
                          size_t count)
{
    const struct survey survey = survey_rows(rows, count);

    if (!survey.has_modules)
        print_module_heading(table, rows, count);
    if (!survey.has_compiled && !survey.has_modules && table->only_counts_source)
        return false;
    start_columns(table, &survey);
    return true;
}

/* The rows of one module, or all those of a sorted table. Overloads are told apart within it. */
static void print_section(struct resource_table *table, struct listing_row *rows, size_t count)
{
    const bool is_shown = !is_terminal(table) || start_section(table, rows, count);
    struct bounds_text bounds;

    labels_find_overloads(&rows->label, count, sizeof *rows);
    for (size_t i = 0; i < count; i++) {
        const struct lb_record *record = &rows[i].record;
        if (i == 0 || memcmp(record->bounds, rows[i - 1].record.bounds, sizeof record->bounds) != 0)
            bounds = bounds_text(record->bounds);
        if (is_shown)
            print_row(table, &rows[i], bounds.text);
        count_row(table, &rows[i]);
    }
}

void resource_table_print(struct resource_table *table, struct listing_row *rows, size_t count)
{
    if (!is_terminal(table)) {
        struct survey survey = survey_rows(rows, count);
        survey.vendors |= table->vendors;
        if (survey.vendors != table->vendors)
            start_columns(table, &survey);
    }
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && (table->is_sorted || rows[end].place == rows[start].place))
            end++;
        print_section(table, &rows[start], end - start);
    }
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

static void print_counts(const struct resource_table *table, size_t *used)
{
    print_count(table, used, ":", table->spilling, "spilling (" SPILL_MARK ")");
    print_count(table, used, ",", table->unlaunchable, "unable to launch (" LAUNCH_MARK ")");
    if (table->without_spills > 0)
        print_count(table, used, ",", table->without_spills, "with spills not recorded");
    if (table->requested > 0)
        print_count(table, used, ",", table->requested, "with bounds that are only requested");
    if (table->uncompiled > 0)
        print_count(table, used, ",", table->uncompiled, "in PTX or IR");
}

void resource_table_finish(struct resource_table *table)
{
    static const char no_figures[] = ": no figures until the code is compiled";
    char total[32];

    columns_flush(table->columns);
    if (table->kernels == 0)
        return;
    if (is_terminal(table))
        (void)putchar('\n');
    (void)snprintf(total, sizeof total, "%" PRIu64 " kernel%s", table->kernels,
                   plural(table->kernels));
    (void)fputs(total, stdout);
    size_t used = strlen(total);
    if (table->uncompiled == table->kernels) {
        (void)fputs(no_figures, stdout);
        used += strlen(no_figures);
    } else {
        print_counts(table, &used);
    }
    if (table->copies > 0)
        print_count(table, &used, ";", table->copies,
                    table->copies == 1 ? "copy not shown" : "copies not shown");
    (void)putchar('\n');
}
