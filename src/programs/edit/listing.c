/* Decides when rows are printed, and in what order. JSON and the table without resources print a
 * row at once. The table with resources needs a whole module, to find its overloads, and a sorted
 * listing needs everything. */
#include "programs/edit/listing.h"

#include <stdlib.h>

#include "base/table.h"
#include "programs/cli/memory.h"
#include "programs/edit/repeats.h"
#include "programs/records/bound_text.h"
#include "programs/records/kernel_json.h"

enum {
    /* A pipe gets this many rows at a time, so that a build with both vendors' code has one line
     * of headings, unless the second vendor comes late. */
    BATCH_ROWS = 1024,
    /* PTX of any length streams, so past this many rows a module is printed in parts. */
    MOST_WAITING_ROWS = 1 << 14,
    /* Past this, the texts are dropped as soon as no row needs them. */
    MOST_TEXT_BYTES = 1 << 20
};

enum order { BY_SPILLS, BY_REGISTERS, BY_OCCUPANCY, BY_NAME, UNSORTED };
static const char *const order_names[UNSORTED] = {"spills", "registers", "occupancy", "name"};

struct listing {
    struct listing_options options;
    enum order order;
    bool has_resource_table, shows_requests;
    struct resource_table table;

    struct listing_row module; /* the texts that the rows of the current module share */
    size_t count;
    struct buf rows; /* of struct listing_row: those that wait to be printed */
    struct repeats repeats;

    /* A library has each kernel once for each GPU, and demangling it every time would take a fifth
     * of the listing. So names are remembered. */
    struct table by_symbol; /* to an item of `names` */
    struct buf names;       /* of struct label, whose identity is the symbol */
    struct arena texts;
    size_t text_bytes;

    struct columns columns;
};

static bool read_order(struct listing *listing, const char *typed)
{
    for (listing->order = BY_SPILLS; listing->order < UNSORTED; listing->order++)
        if (typed && strcmp(typed, order_names[listing->order]) == 0)
            return true;
    return !typed || report_usage(listing->options.reporter,
                                  "cannot sort by '%.100s'; the keys are spills, registers, "
                                  "occupancy and name",
                                  typed);
}

struct listing *listing_new(const struct listing_options *options)
{
    struct listing *listing = allocate(1, sizeof *listing);

    listing->options = *options;
    listing->rows = listing->names = new_buf();
    listing->repeats = repeats_new(&listing->rows);
    listing->by_symbol.ctx = listing->texts.ctx = program_memory();
    if (!read_order(listing, options->sort)) {
        free(listing);
        return NULL;
    }
    listing->has_resource_table = options->with_resources && !options->reporter->json;
    listing->columns.reporter = options->reporter;
    if (listing->has_resource_table)
        listing->columns.window = columns_terminal_width();
    listing->columns.may_wrap = options->vendor == LB_ANY_VENDOR;
    /* A program of one vendor has the table without resources, for the bounds of PTX and IR. */
    listing->table =
        (struct resource_table){.columns = &listing->columns,
                                .is_sorted = listing->order != UNSORTED,
                                .only_counts_source = options->vendor != LB_ANY_VENDOR};
    return listing;
}

static void print_without_resources(struct columns *columns, const struct listing_row *row)
{
    static const char *const headings[] = {"FILE", "FORMAT", "ARCH", "KERNEL", "BOUNDS"};

    if (columns->count == 0) {
        columns->count = COUNT_OF(headings);
        for (size_t i = 0; i < COUNT_OF(headings); i++)
            columns_add(columns, headings[i]);
    }
    columns_add(columns, row->place);
    columns_add(columns, row->record.format);
    columns_add(columns, row->record.arch[0] ? row->record.arch : "-");
    columns_add(columns, row->label.name);
    columns_add(columns, bounds_text(row->record.bounds).text);
}

static void print_rows(struct listing *listing)
{
    struct listing_row *rows = BUF_ITEMS(listing->rows, struct listing_row);
    const size_t count = BUF_COUNT(listing->rows, struct listing_row);
    struct reporter *reporter = listing->options.reporter;

    listing->rows.length = 0;
    if (listing->has_resource_table) {
        resource_table_print(&listing->table, rows, count);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        rows[i].record.location = &rows[i].location;
        if (reporter->json) {
            report_progress_clear(reporter);
            record_print(kernel_json_new(&rows[i].record, rows[i].label.name,
                                         listing->options.with_resources));
        } else {
            print_without_resources(&listing->columns, &rows[i]);
        }
    }
}

/* 0 where it is not recorded, so that such a row comes last. */
static uint32_t rank_of(const struct lb_record *record, enum lb_field field)
{
    const uint32_t figure = record->figures[field];

    return lb_field_describe(field)->worse > 0 ? figure + 1 : LB_NOT_RECORDED - figure;
}

static void rank_row(struct listing_row *row, enum order order)
{
    const struct lb_record *record = &row->record;

    if (order == BY_SPILLS) {
        row->rank[0] = known_spills(record);
        row->rank[1] = known_scalar_spills(record);
        row->rank[2] = record->figures[LB_FIELD_SPILLS] != LB_NOT_RECORDED;
        row->rank[3] = rank_of(record, LB_FIELD_STACK_BYTES);
    } else if (order == BY_REGISTERS) {
        row->rank[0] = rank_of(record, LB_FIELD_REGISTERS);
        row->rank[1] = known_spills(record);
    } else if (order == BY_OCCUPANCY) {
        row->rank[0] = (record->flags & LB_CANNOT_LAUNCH) != 0;
        row->rank[1] = rank_of(record, LB_FIELD_PERCENT);
        row->rank[2] = rank_of(record, LB_FIELD_REGISTERS);
    }
}

static int compare_rows(const void *left, const void *right)
{
    const struct listing_row *a = left;
    const struct listing_row *b = right;

    for (size_t i = 0; i < RANK_PARTS; i++)
        if (a->rank[i] != b->rank[i])
            return compare_numbers(b->rank[i], a->rank[i]);
    int order = strcmp(a->label.name, b->label.name);
    if (order == 0)
        order = strcmp(a->record.symbol, b->record.symbol);
    return order != 0 ? order : compare_numbers(a->number, b->number);
}

static const char *keep(struct listing *listing, const char *text)
{
    if (!text)
        return NULL;
    listing->text_bytes += strlen(text) + sizeof(struct label);
    return lbi_arena_copy(&listing->texts, slice_of(text));
}

static struct label label_of(struct listing *listing, struct lb_kernel *kernel)
{
    const char *symbol = lb_kernel_symbol(kernel);
    const size_t index = lbi_table_get(&listing->by_symbol, slice_of(symbol));

    if (index != NO_INDEX)
        return BUF_ITEMS(listing->names, struct label)[index];
    const struct label label = {.name = keep(listing, lb_kernel_name(kernel)),
                                .identity = keep(listing, symbol)};
    lbi_table_put(&listing->by_symbol, slice_of(label.identity),
                  BUF_COUNT(listing->names, struct label));
    lbi_buf_append(&listing->names, &label, sizeof label);
    return label;
}

static bool has_texts_to_drop(const struct listing *listing)
{
    return listing->text_bytes > MOST_TEXT_BYTES && listing->rows.length == 0 &&
           !repeats_hold_rows(&listing->repeats);
}

static bool is_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool continues_module(const struct listing *listing, const struct lb_record *record)
{
    const struct listing_row *module = &listing->module;

    if (listing->order == UNSORTED &&
        BUF_COUNT(listing->rows, struct listing_row) >= MOST_WAITING_ROWS)
        return false;
    return is_same_text(module->location.member, record->location->member) &&
           is_same_text(module->location.file, record->location->file) &&
           is_same_text(module->record.format, record->format) &&
           is_same_text(module->record.arch, record->arch) &&
           is_same_text(module->record.ptx_target, record->ptx_target) &&
           !has_texts_to_drop(listing);
}

static void end_module(struct listing *listing)
{
    if (listing->order == UNSORTED &&
        (listing->columns.window > 0 || BUF_COUNT(listing->rows, struct listing_row) >= BATCH_ROWS))
        print_rows(listing);
    if (has_texts_to_drop(listing)) {
        lbi_table_free(&listing->by_symbol);
        lbi_arena_free(&listing->texts);
        listing->names.length = listing->text_bytes = 0;
    }
}

static void start_module(struct listing *listing, const struct lb_record *record)
{
    struct listing_row *module = &listing->module;
    char place[8192];

    module->location.file = keep(listing, record->location->file);
    module->location.member = keep(listing, record->location->member);
    module->record.format = keep(listing, record->format);
    module->record.arch = keep(listing, record->arch);
    module->record.ptx_target = keep(listing, record->ptx_target);
    lb_location_format(&module->location, place, sizeof place);
    module->place = keep(listing, place);
}

/* Fills the rest of a row that has its record, and gives it texts that outlast the callback. */
static void fill_row(struct listing *listing, struct listing_row *row, struct lb_kernel *kernel)
{
    const struct listing_row *module = &listing->module;

    row->location = module->location;
    row->location.line = row->record.location->line;
    row->place = module->place;
    row->label = label_of(listing, kernel);
    row->record.symbol = row->label.identity;
    row->record.format = module->record.format;
    row->record.arch = module->record.arch;
    row->record.ptx_target = module->record.ptx_target;
    row->number = listing->count++;
    rank_row(row, listing->order);
    if (listing->options.stage == LB_AFTER) {
        struct lb_record before = {.size = sizeof before};
        (void)lb_kernel_record(kernel, LB_BEFORE, &before);
        row->shows_request = memcmp(before.bounds, row->record.bounds, sizeof before.bounds) != 0;
        listing->shows_requests |= row->shows_request;
    }
}

void listing_add(struct listing *listing, struct lb_kernel *kernel)
{
    struct listing_row row = {.record.size = sizeof row.record};

    (void)lb_kernel_record(kernel, listing->options.stage, &row.record);
    if (!continues_module(listing, &row.record)) {
        end_module(listing);
        start_module(listing, &row.record);
    }
    fill_row(listing, &row, kernel);
    if (listing->has_resource_table)
        repeats_add(&listing->repeats, &row, lb_kernel_rule_arch(kernel));
    else
        lbi_buf_append(&listing->rows, &row, sizeof row);
    if (!listing->has_resource_table && listing->order == UNSORTED)
        print_rows(listing);
}

void listing_start_member(struct listing *listing, const struct lb_member *member)
{
    listing->repeats.unit = member->unit;
}

void listing_end_file(struct listing *listing)
{
    repeats_end_file(&listing->repeats);
}

void listing_start_directory(struct listing *listing)
{
    listing->repeats.is_in_directory = true;
}

void listing_end_directory(struct listing *listing)
{
    repeats_end_directory(&listing->repeats);
}

/* By this, a comparison knows whether a saved listing is whole. */
static void print_end(const struct listing *listing, bool is_whole)
{
    json_t *record = record_new("end");

    record_set(record, "kernels", json_count(listing->count));
    record_set(record, "whole", json_boolean(is_whole));
    record_set(record, "skipped", json_boolean(listing->options.reporter->saw_skipped_code));
    record_set(record, "requested", json_boolean(listing->shows_requests));
    record_print(record);
}

void listing_finish(struct listing *listing, bool is_whole)
{
    listing->table.copies = listing->repeats.copies;
    if (listing->order != UNSORTED)
        lbi_buf_sort(&listing->rows, sizeof(struct listing_row), compare_rows);
    print_rows(listing);
    if (listing->has_resource_table)
        resource_table_finish(&listing->table);
    else if (listing->options.with_resources)
        print_end(listing, is_whole);
    columns_flush(&listing->columns);
    lbi_buf_free(&listing->rows);
    repeats_free(&listing->repeats);
    lbi_table_free(&listing->by_symbol);
    lbi_buf_free(&listing->names);
    lbi_arena_free(&listing->texts);
    free(listing);
}
