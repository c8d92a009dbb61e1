#include "programs/launches/rules_writer.h"

#include "programs/cli/output.h"
#include "programs/cli/yaml_string.h"

static const char heading[] =
    "# Written by kernel-launches. A trace is a sample: other inputs, settings or GPUs may launch\n"
    "# these kernels with other sizes. Add those launches before you rely on a bound.\n"
    "version: 1\n"
    "rules:";

static const char *shown_path(const struct rules_writer *writer)
{
    return strcmp(writer->path, "-") == 0 ? "<stdout>" : writer->path;
}

static void add_launch(struct buf *out, const struct traced_launch *launch)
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
        lbi_buf_printf(&writer->text, "    max_threads: %" PRIu32 "\n",
                       kernel->launches[kernel->launch_count - 1].shape.threads);
        return;
    }
    lbi_buf_printf(&writer->text, "    # No max_threads: %s.\n", obstacle);
    report(writer->reporter, LB_WARNING, "no-rule", shown_path(writer),
           "no bound is written for '%.200s': %s", kernel->label, obstacle);
}

static void add_name(struct buf *out, const struct kernel *kernel)
{
    lbi_buf_printf(out, "  - %s: ", kernel->symbol ? "symbol" : "kernel");
    yaml_append_quoted(out, kernel->symbol ? kernel->symbol : kernel->pattern);
    lbi_buf_append_text(out, "\n");
}

/* A trace may have any text for a name, but the reader of rules refuses what looks like a slip of
 * the pen, such as a dot at the end. One such rule would make the whole file useless. */
static bool can_be_read_back(struct lb_ctx *ctx, const struct kernel *kernel)
{
    struct lb_ctx *silent = lb_ctx_new(NULL, NULL);
    struct lb_rules *rules = lb_rules_new(silent);
    struct buf text = buf_new(ctx);
    enum lb_status status = LB_ERR_MEMORY;

    lbi_buf_append_text(&text, "rules:\n");
    add_name(&text, kernel);
    lbi_buf_append_text(&text, "    max_threads: 1\n");
    const struct lb_input input = {.size = sizeof input, .data = text.data, .length = text.length};
    if (rules && ctx_can_go_on(ctx))
        status = lb_rules_read_yaml(rules, &input);
    if (status == LB_ERR_MEMORY)
        lbi_diag_no_memory(ctx);
    lbi_buf_free(&text);
    lb_rules_free(rules);
    lb_ctx_free(silent);
    return status == LB_OK;
}

/* NULL if nothing speaks against a rule. */
static const char *obstacle_to_rule(struct lb_ctx *ctx, const struct kernel *kernel)
{
    if (!yaml_can_hold(kernel->traced_name) || !yaml_can_hold(kernel->pattern))
        return "its name holds bytes that are not printable text";
    if (!can_be_read_back(ctx, kernel))
        return "a rules file would refuse its name";
    return NULL;
}

static void add_rule(struct rules_writer *writer, const struct kernel *kernel)
{
    const char *obstacle = obstacle_to_rule(writer->text.ctx, kernel);

    if (!ctx_can_go_on(writer->text.ctx))
        return;
    if (obstacle) {
        report(writer->reporter, LB_WARNING, "no-rule", shown_path(writer),
               "no rule is written for '%.200s': %s", kernel->traced_name, obstacle);
        return;
    }
    if (writer->rule_count == 0)
        lbi_buf_append_text(&writer->text, "\n");
    add_name(&writer->text, kernel);
    if (writer->with_bounds)
        add_bound(writer, kernel);
    lbi_buf_append_text(&writer->text, "    launches:\n");
    for (size_t i = 0; i < kernel->launch_count; i++)
        add_launch(&writer->text, &kernel->launches[i]);
    writer->rule_count++;
}

bool rules_writer_compose(struct rules_writer *writer, const struct kernels *kernels)
{
    struct buf sorted = buf_new(writer->text.ctx);

    lbi_buf_append_text(&writer->text, heading);
    if (kernels_sort(kernels, BY_LABEL, &sorted))
        for (size_t i = 0; i < BUF_COUNT(sorted, const struct kernel *); i++)
            add_rule(writer, BUF_ITEMS(sorted, const struct kernel *)[i]);
    if (writer->rule_count == 0)
        lbi_buf_append_text(&writer->text, " []\n");
    lbi_buf_free(&sorted);
    return ctx_can_go_on(writer->text.ctx) && !writer->reporter->lost_output;
}

bool rules_writer_save(const struct rules_writer *writer)
{
    struct output output = {.reporter = writer->reporter, .path = writer->path};

    if (!output_save(&output, buf_slice(&writer->text)))
        return false;
    if (!writer->reporter->json && !output_is_stdout(writer->path))
        report(writer->reporter, LB_NOTE, "edit", writer->path, "wrote %zu rule%s",
               writer->rule_count, writer->rule_count == 1 ? "" : "s");
    return true;
}
