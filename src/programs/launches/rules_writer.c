/* Writes the launches as a rules file. It names no path and no date, and is sorted by name, so that
 * it changes only where the launches do. */
#include "programs/cli/output.h"
#include "programs/launches/results.h"

static const char heading[] =
    "# Written by kernel-launches. A trace is a sample: other inputs, settings or GPUs may launch\n"
    "# these kernels with other sizes. Add those launches before you rely on a bound.\n"
    "version: 1\n";

struct rules_writer {
    struct reporter *reporter;
    const char *path, *shown_path;
    bool with_bounds;
    struct buf rules;
    size_t rule_count;
};

/* YAML is Unicode, and takes neither control characters nor U+FFFE and U+FFFF. */
static bool fits_in_yaml(const char *text)
{
    return lb_escape(text, NULL, 0) == strlen(text) && !strstr(text, "\xEF\xBF\xBE") &&
           !strstr(text, "\xEF\xBF\xBF");
}

/* Single quotes leave the backslashes of a pattern as they are. */
static void add_quoted(struct buf *out, const char *text)
{
    if (!strpbrk(text, "\"\\")) {
        lbi_buf_printf(out, "\"%s\"", text);
        return;
    }
    lbi_buf_append_text(out, "'");
    for (; *text; text++) {
        if (*text == '\'')
            lbi_buf_append_text(out, "'");
        lbi_buf_append(out, text, 1);
    }
    lbi_buf_append_text(out, "'");
}

static void add_launch(struct buf *out, const struct launch *launch)
{
    const struct shape *shape = &launch->shape;
    char sides[SIDES_TEXT_BYTES];

    if (shape->block[0] > 0)
        lbi_buf_printf(out, "      - {block: %s", sides_format(shape->block, sides));
    else if (shape->threads > 0)
        lbi_buf_printf(out, "      - {threads: %" PRIu32, shape->threads);
    else
        lbi_buf_append_text(out, "      - {block: unknown");
    if (shape->cluster[0] > 0)
        lbi_buf_printf(out, ", cluster: %s", sides_format(shape->cluster, sides));
    if (shape->dynamic_shared != 0 && shape->dynamic_shared != UNKNOWN_BYTES)
        lbi_buf_printf(out, ", dynamic_shared: %" PRIu32, shape->dynamic_shared);
    lbi_buf_printf(out, ", count: %" PRIu64, launch->totals.count);
    if (launch->totals.ns > 0)
        lbi_buf_printf(out, ", ns: %" PRIu64, launch->totals.ns);
    lbi_buf_append_text(out, "}\n");
}

/* NULL if nothing speaks against a bound. */
static const char *obstacle_to_bound(const struct kernel *kernel)
{
    if (kernel->launches[0].shape.threads == 0)
        return "a launch of it has no block size";
    if (kernel->may_be_short && !kernel->symbol)
        return "its name is shortened, and could select another kernel";
    if (kernel->is_confused)
        return "no pattern tells it from another kernel in the traces";
    return NULL;
}

static void add_bound(struct rules_writer *writer, const struct kernel *kernel)
{
    const char *obstacle = obstacle_to_bound(kernel);

    if (!obstacle) {
        lbi_buf_printf(&writer->rules, "    max_threads: %" PRIu32 "\n",
                       kernel->launches[kernel->launch_count - 1].shape.threads);
        return;
    }
    lbi_buf_printf(&writer->rules, "    # No max_threads: %s.\n", obstacle);
    report(writer->reporter, LB_WARNING, "no-rule", writer->shown_path,
           "no bound is written for '%.200s': %s", kernel->label, obstacle);
}

static void add_rule(struct rules_writer *writer, const struct kernel *kernel)
{
    const char *name = kernel->symbol ? kernel->symbol : kernel->pattern;

    if (!fits_in_yaml(kernel->traced_name) || !fits_in_yaml(name)) {
        report(writer->reporter, LB_WARNING, "no-rule", writer->shown_path,
               "no rule is written for '%.200s': its name holds bytes that are not printable text",
               kernel->traced_name);
        return;
    }
    lbi_buf_printf(&writer->rules, "  - %s: ", kernel->symbol ? "symbol" : "kernel");
    add_quoted(&writer->rules, name);
    lbi_buf_append_text(&writer->rules, "\n");
    if (writer->with_bounds)
        add_bound(writer, kernel);
    lbi_buf_append_text(&writer->rules, "    launches:\n");
    for (size_t i = 0; i < kernel->launch_count; i++)
        add_launch(&writer->rules, &kernel->launches[i]);
    writer->rule_count++;
}

static bool write_file(const struct rules_writer *writer)
{
    const char *key = writer->rule_count > 0 ? "rules:\n" : "rules: []\n";
    const struct lb_span spans[] = {{heading, strlen(heading)},
                                    {key, strlen(key)},
                                    {buf_slice(&writer->rules).data, writer->rules.length}};
    struct output output = {.reporter = writer->reporter, .path = writer->path};
    const struct lb_output sink = output_for_library(&output);
    const int error = sink.write(sink.user, spans, COUNT_OF(spans), 1);
    bool ok = false;

    if (error == 0)
        ok = output_commit(&output);
    else
        lbi_diag_io(writer->rules.ctx, sink.name, "write", error);
    output_close(&output);
    return ok;
}

bool results_write_rules(const struct kernels *kernels, struct reporter *reporter, const char *path,
                         bool with_bounds)
{
    struct lb_ctx *ctx = kernels->text.ctx;
    struct rules_writer writer = {.reporter = reporter,
                                  .path = path,
                                  .shown_path = strcmp(path, "-") == 0 ? "<stdout>" : path,
                                  .with_bounds = with_bounds,
                                  .rules = buf_new(ctx)};
    struct buf sorted = buf_new(ctx);

    if (kernels_sort(kernels, BY_LABEL, &sorted))
        for (size_t i = 0; i < BUF_COUNT(sorted, const struct kernel *); i++)
            add_rule(&writer, BUF_ITEMS(sorted, const struct kernel *)[i]);
    bool ok = ctx_can_go_on(ctx) && !reporter->lost_output;
    if (ok)
        ok = write_file(&writer);
    if (ok && !reporter->json && !output_is_stdout(path))
        report(reporter, LB_NOTE, "edit", path, "wrote %zu rule%s", writer.rule_count,
               writer.rule_count == 1 ? "" : "s");
    lbi_buf_free(&sorted);
    lbi_buf_free(&writer.rules);
    return ok;
}
