#include "programs/launches/csv_table.h"

#include "base/text.h"
#include "programs/launches/number.h"

struct csv_table csv_table_new(struct trace *trace, const struct csv_layout *layout)
{
    return (struct csv_table){.trace = trace,
                              .layout = layout,
                              .gathered = new_buf(),
                              .key = new_buf(),
                              .gathered_index.ctx = program_memory(),
                              .gathered_keys.ctx = program_memory()};
}

void csv_table_free(struct csv_table *table)
{
    lbi_buf_free(&table->gathered);
    lbi_buf_free(&table->key);
    lbi_table_free(&table->gathered_index);
    lbi_arena_free(&table->gathered_keys);
}

/* Where "(ns)" starts in "Duration (ns)", or the length. */
static size_t find_bracket(struct slice heading)
{
    return slice_ends(heading, ")") ? slice_find(heading, 0, '(') : heading.length;
}

static const char *spelling_of(const struct csv_column *column, struct slice heading)
{
    const struct slice name = lbi_text_trim(slice_range(heading, 0, find_bracket(heading)));

    for (size_t i = 0; i < MOST_SPELLINGS && column->spellings[i]; i++)
        if (is_same_word(name, column->spellings[i]))
            return column->spellings[i];
    return NULL;
}

size_t csv_find_column(const struct csv_layout *layout, struct slice name)
{
    for (size_t i = 0; i < layout->column_count; i++)
        if (spelling_of(&layout->columns[i], name))
            return i;
    return NO_INDEX;
}

void csv_set_unit(struct csv_table *table, size_t column, struct slice unit)
{
    (void)snprintf(table->columns[column].unit, sizeof table->columns[column].unit, "%.*s",
                   SLICE_ARGS(unit));
}

bool csv_add_heading(struct csv_table *table, struct slice heading, size_t position)
{
    const size_t bracket = find_bracket(heading);
    const size_t column = csv_find_column(table->layout, heading);

    if (column == NO_INDEX)
        return true;
    if (csv_has(table, column))
        return false;
    table->columns[column].spelling = spelling_of(&table->layout->columns[column], heading);
    table->columns[column].position = position;
    if (bracket < heading.length)
        csv_set_unit(table, column, slice_range(heading, bracket + 1, heading.length - 1));
    return true;
}

bool csv_has(const struct csv_table *table, size_t column)
{
    return table->columns[column].spelling != NULL;
}

bool csv_has_sides(const struct csv_table *table, size_t x_column)
{
    return csv_has(table, x_column) && csv_has(table, x_column + 1) && csv_has(table, x_column + 2);
}

struct csv_cell csv_cell(const struct csv_table *table, size_t column)
{
    struct slice text = table->columns[column].text;

    /* nsys 2023 and ncu write these for a value that they lack. A kernel may have any name. */
    if (column != NAME_COLUMN && (slice_is(text, "None") || slice_is(text, "n/a")))
        text.length = 0;
    return (struct csv_cell){text, slice_of(table->columns[column].unit),
                             table->columns[column].spelling};
}

void csv_read_name(struct csv_table *table, struct traced_launch *launch)
{
    struct trace *trace = table->trace;
    struct slice name = csv_cell(table, NAME_COLUMN).text;

    if (table->layout->has_ranges)
        name = name_without_range(name);
    trace_set_name(trace, launch, name);
    /* Most rows repeat a name, which need not be looked at again. */
    if (trace->has_failed || tally_name(&trace->tally, launch->name)->last_table > 0)
        return;
    if (name_is_cut(name) && !name_may_be_altered(name))
        trace_fail(trace, "malformed", "the name '%.*s' is cut short", SLICE_ARGS(name));
}

static void fail_on_value(struct trace *trace, struct csv_cell cell, const char *expected)
{
    trace_fail(trace, "invalid-value", "invalid %s '%.*s': expected %s", cell.column,
               SLICE_ARGS(cell.text), expected);
}

/* The cells are ids and sizes. They are kept for each launch, so they must be short. */
static struct slice make_key(struct csv_table *table, size_t name, const size_t *columns,
                             size_t count)
{
    struct buf *key = &table->key;

    key->length = 0;
    lbi_buf_append(key, &name, sizeof name);
    for (size_t i = 0; i < count; i++) {
        const struct csv_cell cell = csv_cell(table, columns[i]);
        if (cell.text.length > LONGEST_NUMBER)
            fail_on_value(table->trace, cell, "a shorter number");
        lbi_buf_append_slice(key, cell.text);
        lbi_buf_append_zeros(key, 1);
    }
    return buf_slice(key);
}

struct traced_launch *csv_gather(struct csv_table *table, const size_t *key_columns, size_t count)
{
    struct traced_launch launch = launch_of_unknown_shape();

    csv_read_name(table, &launch);
    const struct slice key = make_key(table, launch.name, key_columns, count);
    size_t index = lbi_table_get(&table->gathered_index, key);
    if (index == NO_INDEX) {
        const char *kept_key = lbi_arena_copy(&table->gathered_keys, key);
        index = BUF_COUNT(table->gathered, struct traced_launch);
        lbi_buf_append(&table->gathered, &launch, sizeof launch);
        lbi_table_put(&table->gathered_index, slice_make(kept_key, key.length), index);
    }
    return &BUF_ITEMS(table->gathered, struct traced_launch)[index];
}

void csv_add_gathered(struct csv_table *table)
{
    FOR_EACH_ITEM (struct traced_launch, launch, table->gathered) {
        uint32_t *cluster = launch->shape.cluster;
        /* Each side came in a row of its own, and some may be missing. */
        const uint64_t sides[3] = {cluster[0], cluster[1], cluster[2]};

        memset(cluster, 0, sizeof launch->shape.cluster);
        trace_set_cluster(table->trace, launch, sides);
        trace_add(table->trace, launch);
    }
}

void csv_read_whole(struct trace *trace, struct csv_cell cell, uint64_t *value)
{
    struct number number;

    if (cell.text.length == 0)
        return;
    if (!number_parse(cell.text, INDIVISIBLE, &number) || !number_to_whole(number, value))
        fail_on_value(trace, cell, "a whole number");
}

void csv_read_timestamp(struct trace *trace, struct csv_cell cell, uint64_t *ns)
{
    struct number number;

    if (cell.text.length == 0)
        return;
    /* It need not be whole: rocprof-compute writes the mean of several runs. */
    if (!number_parse(cell.text, INDIVISIBLE, &number) || !number_scale(number, 1, ns))
        fail_on_value(trace, cell, "nanoseconds");
    else if (number.exponent > 0)
        trace_fail(trace, "invalid-value",
                   "%s '%.*s' is rounded, as a spreadsheet saves a long number, so the "
                   "durations are lost; use the file that the profiler wrote",
                   cell.column, SLICE_ARGS(cell.text));
}

/* `unit` is the size of the cell's unit, or 0 if that is not known. */
static uint64_t read_measure(struct trace *trace, struct csv_cell cell, uint64_t unit,
                             struct number *number)
{
    uint64_t value = 0;

    if (unit == 0 && cell.unit.length == 0)
        trace_fail(trace, "invalid-value", "%s has no unit", cell.column);
    else if (unit == 0)
        trace_fail(trace, "invalid-value", "%s has the unknown unit '%.*s'", cell.column,
                   SLICE_ARGS(cell.unit));
    else if (!number_parse(cell.text, unit == 1 ? INDIVISIBLE : DIVISIBLE, number))
        fail_on_value(trace, cell, "a number from 0 up");
    else if (!number_scale(*number, unit, &value))
        fail_on_value(trace, cell, "a smaller number");
    return value;
}

void csv_read_duration(struct trace *trace, struct csv_cell cell, struct traced_launch *launch)
{
    struct number number;

    if (cell.text.length > 0)
        launch_set_time(launch, read_measure(trace, cell, unit_in_ns(cell.unit), &number));
}

void csv_read_dynamic_shared(struct trace *trace, struct csv_cell cell, int decimals,
                             struct traced_launch *launch)
{
    const uint64_t unit = unit_in_bytes(cell.unit);
    struct number number = {0};
    uint64_t step = 0;

    if (cell.text.length == 0)
        return;
    const uint64_t bytes = read_measure(trace, cell, unit, &number);
    if (trace->has_failed)
        return;
    const int last_place = number.exponent < -decimals ? number.exponent : -decimals;
    number_scale((struct number){.digits = 1, .exponent = last_place}, unit, &step);
    trace_set_dynamic_shared(trace, launch, roundest_size_near(bytes, step));
}

/* Takes the next run of digits from *rest, and the commas and blanks before it. */
static struct slice next_side(struct slice *rest)
{
    size_t start = 0;

    while (slice_at(*rest, start) == ',' || is_blank(slice_at(*rest, start)))
        start++;
    size_t end = start;
    while (is_digit(slice_at(*rest, end)))
        end++;
    const struct slice side = slice_range(*rest, start, end);
    *rest = slice_from(*rest, end);
    return side;
}

void csv_read_block(struct trace *trace, struct csv_cell cell, struct traced_launch *launch)
{
    struct slice rest = cell.text;
    uint64_t sides[3] = {0};

    if (rest.length == 0)
        return;
    if (slice_starts(rest, "(") && slice_ends(rest, ")"))
        rest = slice_range(rest, 1, rest.length - 1);
    for (size_t i = 0; i < 3; i++)
        if (!lbi_text_digits(next_side(&rest), 10, &sides[i]))
            fail_on_value(trace, cell, "three whole numbers");
    if (lbi_text_trim(rest).length > 0)
        fail_on_value(trace, cell, "three whole numbers");
    trace_set_block(trace, launch, sides);
}

void csv_read_threads(struct trace *trace, struct csv_cell cell, struct traced_launch *launch)
{
    uint64_t threads = launch->shape.threads;

    csv_read_whole(trace, cell, &threads);
    trace_set_threads(trace, launch, threads);
}

void csv_read_sides(const struct csv_table *table, size_t x_column, uint64_t sides[3])
{
    for (size_t i = 0; i < 3; i++) {
        sides[i] = 0;
        csv_read_whole(table->trace, csv_cell(table, x_column + i), &sides[i]);
    }
}
