/* The results as a table, as JSON Lines and as a rules file. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "programs/cli/columns.h"
#include "programs/cli/json.h"
#include "programs/cli/new_string.h"
#include "programs/cli/output.h"
#include "programs/tune/tune.h"

enum { BAR_WIDTH = 10 };

static unsigned percent_of(const struct lb_occupancy *occupancy)
{
    return (200 * occupancy->waves + occupancy->max_waves) / (2 * occupancy->max_waves);
}

static void print_json_row(const struct tuner *tuner, const struct tuned_kernel *kernel,
                           const struct candidate *row)
{
    struct record record = record_new("candidate");
    json_t *root = record.root;

    record_set(&record, root, "file", json_text(tuner->input.name));
    record_set(&record, root, "arch", json_text(tuner->arch));
    record_set(&record, root, "symbol", json_text(kernel->symbol));
    record_set(&record, root, "name", json_text(kernel->name));
    record_set(&record, root, "threads", json_count(row->threads));
    record_set(&record, root, "as_it_stands", json_boolean(row->as_it_stands));
    record_set(&record, root, "min_blocks", json_number_if(row->min_blocks > 0, row->min_blocks));
    record_set(&record, root, "registers", json_count(row->measured.registers));
    record_set(&record, root, "spill_stores", json_count(row->measured.spill_stores));
    record_set(&record, root, "spill_loads", json_count(row->measured.spill_loads));
    record_set(&record, root, "shared_bytes", json_count(row->measured.shared_bytes));
    record_set(&record, root, "blocks", json_count(row->occupancy.blocks));
    record_set(&record, root, "warps", json_count(row->occupancy.waves));
    record_set(&record, root, "max_warps", json_count(row->occupancy.max_waves));
    record_set(&record, root, "limit", json_text(row->occupancy.limit));
    record_set(&record, root, "merged", json_count(row->merged));
    record_set(&record, root, "best", json_boolean(row == kernel->best));
    tuner->reporter->lost_output |= !record_print(&record);
}

static void add_table_row(struct columns *columns, const struct tuned_kernel *kernel,
                          const struct candidate *row)
{
    const unsigned percent = percent_of(&row->occupancy);
    const int filled = (int)(percent * BAR_WIDTH + 50) / 100;
    char text[96];

    columns_add(columns, row == kernel->best ? "*" : "");
    columns_add_number(columns, row->threads);
    const int length = snprintf(text, sizeof text, ".%s %" PRIu32,
                                kernel->is_required ? "reqntid" : "maxntid", row->threads);
    if (row->min_blocks > 0)
        (void)snprintf(text + length, sizeof text - (size_t)length, " .minnctapersm %" PRIu32,
                       row->min_blocks);
    columns_add(columns, row->as_it_stands ? "as it stands" : text);
    columns_add_number(columns, row->measured.registers);
    (void)snprintf(text, sizeof text, "%" PRIu64 "/%" PRIu64, row->measured.spill_stores,
                   row->measured.spill_loads);
    columns_add(columns, text);
    columns_add_number(columns, row->occupancy.blocks);
    (void)snprintf(text, sizeof text, "%.*s%.*s %3u%%", filled, "##########", BAR_WIDTH - filled,
                   "..........", percent);
    columns_add(columns, row->occupancy.blocks > 0 ? text : "cannot launch");
    columns_add(columns, row->occupancy.limit);
}

static void print_table(const struct tuner *tuner, const struct tuned_kernel *kernel)
{
    static const char *const headings[] = {"",       "THREADS", "BOUNDS",    "REGS",
                                           "SPILLS", "BLOCKS",  "OCCUPANCY", "LIMIT"};
    struct columns columns = {
        .reporter = tuner->reporter, .count = COUNT_OF(headings), .widths = {1}};
    char *name = escaped_copy(kernel->name);

    tuner->reporter->lost_output |= !name;
    (void)printf("%s on %s\n", name ? name : "", tuner->arch);
    free(name);
    for (size_t i = 0; i < COUNT_OF(headings); i++)
        columns_add(&columns, headings[i]);
    for (size_t i = 0; i < kernel->candidate_count; i++)
        if (!kernel->candidates[i].hidden)
            add_table_row(&columns, kernel, &kernel->candidates[i]);
    columns_flush(&columns);
    (void)puts(kernel->best ? "" : "   No row is marked: none can launch without adding spills.\n");
}

void tune_print(const struct tuner *tuner)
{
    for (size_t i = 0; i < tuner->kernel_count; i++) {
        const struct tuned_kernel *kernel = &tuner->kernels[i];
        if (!tuner->reporter->json)
            print_table(tuner, kernel);
        for (size_t row = 0; tuner->reporter->json && row < kernel->candidate_count; row++)
            if (!kernel->candidates[row].hidden)
                print_json_row(tuner, kernel, &kernel->candidates[row]);
    }
    if (!tuner->reporter->json)
        (void)puts("* The most occupancy that adds no spills. Spills are bytes stored/loaded; "
                   "blocks are per SM.\n"
                   "  Occupancy is not speed: time the kernel before you keep a bound.");
}

/* Returns whether there is a rule. PTX names hold nothing that is special in quotes or in a
 * pattern. */
static bool print_rule(const struct tuner *tuner, const struct tuned_kernel *kernel, FILE *out)
{
    const struct candidate *best = kernel->best;
    const char *obstacle = NULL;

    if (kernel->own_threads == 0 && tuner->thread_count_count == 0)
        obstacle =
            "it has no thread bound, and only you know its block size; give one --threads value";
    else if (tuner->is_relocatable)
        obstacle = "with -c, its registers and spills are not known until it is linked";
    else if (!best)
        obstacle = "no candidate can launch without adding spills";
    else if (!best->as_it_stands && kernel->is_ambiguous)
        obstacle = "a pattern for it would also match a C++ kernel of the same name";
    if (obstacle)
        report(tuner->reporter, LB_WARNING, "no-rule", tuner->input.name,
               "no rule is written for '%.200s': %s", kernel->name, obstacle);
    if (obstacle || best->as_it_stands) {
        (void)fprintf(out, "  # %s: %s\n", kernel->symbol,
                      obstacle ? obstacle : "it is best as it stands");
        return false;
    }
    (void)fprintf(out,
                  "  # registers %" PRIu32 " -> %" PRIu32 ", blocks per SM %" PRIu32 " -> %" PRIu32
                  "\n  - kernel: \"%s\"\n    arch: %s\n",
                  kernel->candidates[0].measured.registers, best->measured.registers,
                  kernel->candidates[0].occupancy.blocks, best->occupancy.blocks, kernel->symbol,
                  tuner->target);
    if (candidate_sets_threads(kernel, best))
        (void)fprintf(out, "    max_threads: %" PRIu32 "\n", best->threads);
    if (best->min_blocks > 0)
        (void)fprintf(out, "    min_blocks: %" PRIu32 "\n", best->min_blocks);
    else if (kernel->has_min_blocks)
        (void)fputs("    strip: [min_blocks]\n", out);
    return true;
}

#define RULES_HEADING "# Written by ptx-tune"

static bool may_replace(const char *path)
{
    char start[sizeof RULES_HEADING] = "";
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return true;
    FILE *file = fopen(path, "r");
    const bool is_ours =
        file && fgets(start, sizeof start, file) && strcmp(start, RULES_HEADING) == 0;
    if (file)
        (void)fclose(file);
    return is_ours;
}

bool tune_check_may_replace(struct reporter *reporter, const char *path)
{
    if (may_replace(path))
        return true;
    return report_usage(
        reporter, "'%s' was not written by ptx-tune, so it is not replaced; name a new file", path);
}

bool tune_write_rules(const struct tuner *tuner, const char *path)
{
    struct output output = {.reporter = tuner->reporter, .path = path};
    char *text = NULL;
    size_t length = 0;
    size_t count = 0;
    FILE *out = open_memstream(&text, &length);

    if (!out)
        return report_no_memory(tuner->reporter);
    (void)fprintf(out,
                  RULES_HEADING " for %s. Occupancy is not speed: time before you keep a "
                                "rule.\nversion: 1\nrules:\n",
                  tuner->arch);
    for (size_t i = 0; i < tuner->kernel_count; i++)
        count += print_rule(tuner, &tuner->kernels[i], out);
    bool ok = !ferror(out);
    ok = (fclose(out) == 0 && ok && text) || report_no_memory(tuner->reporter);
    /* Tuning takes long enough for someone to have saved a file of their own there. */
    if (ok)
        ok = tune_check_may_replace(tuner->reporter, path);
    if (ok) {
        errno = output_for_library(&output).write(&output, &(struct lb_span){text, length}, 1, 1);
        ok = errno == 0 ? output_commit(&output) : report_errno(tuner->reporter, path, "write");
    }
    if (ok)
        report(tuner->reporter, LB_NOTE, "edit", path, "wrote %zu rule%s", count,
               count == 1 ? "" : "s");
    output_close(&output);
    free(text);
    return ok;
}
