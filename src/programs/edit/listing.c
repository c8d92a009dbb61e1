#include "programs/edit/listing.h"

#include <stdlib.h>

#include "programs/cli/json.h"
#include "programs/cli/memory.h"
#include "programs/edit/bound_text.h"
#include "programs/edit/name_cache.h"
#include "programs/edit/resource_table.h"

struct listing {
    struct columns columns;
    struct resource_table table;
    struct name_cache names;
    enum lb_stage stage;
    bool with_resources;
};

struct listing *listing_new(const struct listing_options *options)
{
    struct listing *listing = allocate(1, sizeof *listing);

    listing->columns.reporter = options->reporter;
    listing->stage = listing->table.stage = options->stage;
    listing->with_resources = options->with_resources;
    listing->table.ctx = program_memory();
    listing->table.columns = &listing->columns;
    listing->table.vendor = options->vendor;
    return listing;
}

static void add_bounds_json(const struct listing *listing, const struct lb_kernel *kernel,
                            struct record *record)
{
    json_t *bounds = record_set(record, record->root, "bounds", json_object());
    json_t *unknown = NULL;

    for (enum lb_key key = LB_MAX_THREADS; lb_key_name(key); key++) {
        uint32_t value[3];
        const enum lb_presence presence = lb_kernel_bound(kernel, listing->stage, key, value);
        if (presence == LB_UNKNOWN) {
            if (!unknown)
                unknown = record_set(record, record->root, "unknown", json_array());
            record_append(record, unknown, json_text(lb_key_name(key)));
        } else if (presence == LB_PRESENT && lb_key_dimensions(key) == 1) {
            record_set(record, bounds, lb_key_name(key), json_count(value[0]));
        } else if (presence == LB_PRESENT) {
            json_t *size = record_set(record, bounds, lb_key_name(key), json_array());
            for (size_t i = 0; i < value_length(key, value); i++)
                record_append(record, size, json_count(value[i]));
        }
    }
}

static json_t *json_figure(uint32_t figure)
{
    return json_number_if(figure != LB_NOT_RECORDED, figure);
}

static void add_occupancy_json(const struct listing *listing, const struct lb_kernel *kernel,
                               const struct lb_figures *figures, struct record *record)
{
    struct lb_occupancy occupancy = {.size = sizeof occupancy};
    uint32_t required[3];

    if (lb_kernel_occupancy(kernel, listing->stage, &occupancy) != LB_OK) {
        record_set(record, record->root, "occupancy", json_null());
        return;
    }
    json_t *object = record_set(record, record->root, "occupancy", json_object());
    record_set(record, object, "threads", json_count(occupancy.threads));
    if (listing->table.vendor == LB_AMD) {
        uint32_t flat[3] = {0};
        const bool has_required =
            lb_kernel_bound(kernel, listing->stage, LB_REQUIRED_THREADS, required) == LB_PRESENT;
        lb_kernel_bound(kernel, listing->stage, LB_MAX_THREADS, flat);
        record_set(record, object, "at_flat_limit",
                   json_boolean(!has_required && occupancy.threads == flat[0]));
        record_set(record, object, "vgprs", json_figure(figures->registers));
        record_set(record, object, "sgprs", json_figure(figures->scalar_registers));
        record_set(record, object, "lds_bytes", json_figure(figures->shared_bytes));
    }
    record_set(record, object, "blocks", json_count(occupancy.blocks));
    record_set(record, object, "waves", json_count(occupancy.waves));
    record_set(record, object, "max_waves", json_count(occupancy.max_waves));
    record_set(record, object, "percent", json_count(occupancy.percent));
    record_set(record, object, "limit", json_text(occupancy.limit));
}

static void add_resources_json(const struct listing *listing, const struct lb_kernel *kernel,
                               struct record *record)
{
    struct lb_figures figures = {.size = sizeof figures};

    if (lb_kernel_figures(kernel, listing->stage, &figures) != LB_OK) {
        record_set(record, record->root, "resources", json_null());
        record_set(record, record->root, "occupancy", json_null());
        return;
    }
    json_t *object = record_set(record, record->root, "resources", json_object());
    record_set(record, object, "registers", json_figure(figures.registers));
    record_set(record, object, "scalar_registers", json_figure(figures.scalar_registers));
    record_set(record, object, "shared_bytes", json_figure(figures.shared_bytes));
    record_set(record, object, "stack_bytes", json_figure(figures.stack_bytes));
    record_set(record, object, "spills", json_figure(figures.spills));
    record_set(record, object, "launchable_threads", json_figure(figures.launchable_threads));
    record_set(record, object, "scalar_spills", json_figure(figures.scalar_spills));
    record_set(record, object, "accumulator_registers", json_figure(figures.accumulator_registers));
    record_set(record, object, "wave_size", json_figure(figures.wave_size));
    add_occupancy_json(listing, kernel, &figures, record);
}

/* baseline.c is fastest if "symbol" and "line" keep their places. */
static void print_json(const struct listing *listing, const struct lb_kernel *kernel,
                       const char *name)
{
    const struct lb_location *at = lb_kernel_location(kernel);
    const char *arch = lb_kernel_arch(kernel);
    struct record record = record_new("kernel");

    record_set(&record, record.root, "file", json_text(at->file));
    record_set(&record, record.root, "member", json_text(at->member));
    record_set(&record, record.root, "format", json_text(lb_kernel_format(kernel)));
    record_set(&record, record.root, "arch", json_text(arch[0] ? arch : NULL));
    record_set(&record, record.root, "symbol", json_text(lb_kernel_symbol(kernel)));
    record_set(&record, record.root, "name", json_text(name));
    record_set(&record, record.root, "line", json_number_if(at->line > 0, at->line));
    add_bounds_json(listing, kernel, &record);
    if (listing->with_resources)
        add_resources_json(listing, kernel, &record);
    if (!record_print(&record))
        listing->columns.reporter->lost_output = true;
}

static void add_headings(struct listing *listing)
{
    static const char *const headings[] = {"FILE", "FORMAT", "ARCH", "KERNEL", "BOUNDS"};

    listing->columns.count = COUNT_OF(headings);
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        columns_add(&listing->columns, headings[i]);
}

void listing_add(struct listing *listing, struct lb_kernel *kernel)
{
    const struct lb_location *at = lb_kernel_location(kernel);
    struct columns *columns = &listing->columns;
    const char *name = name_cache_get(&listing->names, kernel);
    char place[8192];

    if (columns->reporter->json) {
        report_progress_clear(columns->reporter);
        print_json(listing, kernel, name);
        return;
    }
    if (listing->with_resources) {
        resource_table_add(&listing->table, kernel, name);
        return;
    }
    if (columns->count == 0)
        add_headings(listing);
    lb_location_format(&(struct lb_location){.file = at->file, .member = at->member}, place,
                       sizeof place);
    columns_add(columns, place);
    columns_add(columns, lb_kernel_format(kernel));
    columns_add(columns, lb_kernel_arch(kernel)[0] ? lb_kernel_arch(kernel) : "-");
    columns_add(columns, name);
    columns_add(columns, bounds_text(kernel, listing->stage).text);
}

enum exit_status listing_finish(struct listing *listing)
{
    if (listing->with_resources)
        resource_table_finish(&listing->table);
    columns_flush(&listing->columns);
    name_cache_free(&listing->names);
    free(listing);
    return EXIT_CLEAN;
}
