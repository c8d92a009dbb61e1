/* A profiler's name is often no symbol, so no module could hold its kernel. The file is therefore
 * read twice: as it is, for its patterns; and with its rules renamed to k0, k1 and so on, against a
 * module of those kernels, for its launches. */
#include "fuzz/written_rules.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/document.h"
#include "programs/launches/rules_writer.h"
#include "support/outcome.h"

#define HEADER ".version 8.0 .target sm_90\n"

struct round_trip {
    struct lb_ctx *ctx;
    const struct kernels *kernels;
    struct slice text;
    size_t copied; /* of the text, into `renamed` */
    struct buf renamed, module;
    struct buf owners; /* for each rule, the index of its kernel */
    size_t kernels_seen;
    bool has_other_launches;
};

/* Whether a bound for `pattern` would break a launch that the trace shows under any name. */
static bool breaks_a_launch(const struct round_trip *trip, const char *pattern, uint64_t bound)
{
    const struct tally *tally = trip->kernels->tally;
    struct lb_rules *selection = lb_rules_new(trip->ctx);
    bool breaks = lb_rules_select(selection, pattern) != LB_OK;

    for (size_t i = 0; !breaks && i < BUF_COUNT(tally->launches, struct traced_launch); i++) {
        const struct traced_launch *launch = tally_launch(tally, i);
        const char *name = tally_name(tally, launch->name)->text;
        /* A plain name is a C kernel's symbol, which no pattern with parameters reaches. */
        if (lb_name_classify(name) == LB_NAME_PLAIN && slice_ends(slice_of(pattern), ")"))
            continue;
        if (launch->shape.threads == 0 || launch->shape.threads > bound)
            breaks = lb_rules_selects(selection, name);
    }
    lb_rules_free(selection);
    return breaks;
}

static size_t find_owner(const struct kernels *kernels, struct slice name, bool is_symbol)
{
    for (size_t i = 0; i < kernels->count; i++) {
        const struct kernel *kernel = &kernels->list[i];
        if (is_symbol != kernel->is_by_symbol)
            continue;
        if (slice_is(name, kernel_rule_name(kernel)))
            return i;
    }
    return NO_INDEX;
}

static const char *take_rule(struct round_trip *trip, const struct node *rule)
{
    const struct node *symbol = lbi_node_find(rule, "symbol");
    const struct node *name = symbol ? symbol : lbi_node_find(rule, "kernel");
    const struct node *bound = lbi_node_find(rule, "max_threads");
    const size_t number = BUF_COUNT(trip->owners, size_t);
    const size_t owner = find_owner(trip->kernels, name->text, symbol != NULL);

    if (owner == NO_INDEX)
        return "a name changes on its way through the rules file";
    if (bound && !symbol &&
        breaks_a_launch(trip, (const char *)name->text.data,
                        strtoull((const char *)bound->text.data, NULL, 10)))
        return "a bound that is written breaks a launch in the trace";
    lbi_buf_append(&trip->owners, &owner, sizeof owner);
    lbi_buf_append_slice(&trip->renamed, slice_range(trip->text, trip->copied, name->start));
    lbi_buf_printf(&trip->renamed, "k%zu", number);
    trip->copied = name->end;
    lbi_buf_printf(&trip->module, ".entry k%zu() {}\n", number);
    return NULL;
}

static bool is_same_launch(const struct lb_launch *read, const struct traced_launch *traced)
{
    const struct shape shape = shape_of_stated(read);

    return shapes_compare(&shape, &traced->shape) == 0 && read->count == traced->totals.count &&
           read->ns == traced->totals.ns;
}

static void compare_launches(void *user, struct lb_kernel *stand_in)
{
    struct round_trip *trip = user;
    const size_t owner = BUF_ITEMS(trip->owners, size_t)[trip->kernels_seen++];
    const struct kernel *kernel = &trip->kernels->list[owner];
    struct lb_launch launch = {.size = sizeof launch};
    size_t count = 0;

    /* A last one with no count only says that there may be more. */
    for (; lb_kernel_launch(stand_in, count, &launch) == LB_OK && launch.count > 0; count++)
        if (count >= kernel->launch_count || !is_same_launch(&launch, &kernel->launches[count]))
            trip->has_other_launches = true;
    if (count != kernel->launch_count)
        trip->has_other_launches = true;
}

static const char *check_launches(struct round_trip *trip, size_t rule_count)
{
    struct outcome outcome;

    lbi_buf_append_slice(&trip->renamed, slice_from(trip->text, trip->copied));
    const struct trial trial = {.rules = lbi_buf_string(&trip->renamed),
                                .inspect_only = true,
                                .on_kernel = compare_launches,
                                .user = trip};
    outcome_of(&outcome, trial, buf_slice(&trip->module));
    outcome_free(&outcome);
    if (trip->has_other_launches || trip->kernels_seen != rule_count)
        return "the rules file does not give back the launches";
    return NULL;
}

static const char *check_file(struct round_trip *trip, struct buf *text, size_t rule_count)
{
    struct document document;
    struct outcome outcome;
    const char *broken = NULL;

    outcome_of(&outcome, (struct trial){.rules = lbi_buf_string(text)}, slice_of(HEADER));
    outcome_free(&outcome);
    if (outcome.status != LB_OK)
        return "the rules file does not load";
    trip->text = buf_slice(text);
    lbi_buf_append_text(&trip->module, HEADER);
    if (!lbi_document_read(&document, trip->ctx, at_nowhere(), trip->text))
        abort();
    const struct node *rules = lbi_node_find(lbi_document_root(&document), "rules");
    for (const struct node *rule = node_first(rules); rule && !broken; rule = node_next(rule))
        broken = take_rule(trip, rule);
    lbi_document_free(&document);
    return broken ? broken : check_launches(trip, rule_count);
}

static const char *write_and_check(struct kernels *kernels)
{
    struct lb_ctx *ctx = must(lb_ctx_new(NULL, NULL));
    struct reporter reporter = {.program = "fuzzer", .quiet = true};
    struct rules_writer writer = {
        .reporter = &reporter, .path = "rules", .kernels = kernels, .with_bounds = true};
    struct buf text = buf_new(ctx);
    struct rules_text file;
    struct round_trip trip = {.ctx = ctx, .kernels = kernels};
    const char *broken = "no rules file can be written";

    trip.renamed = trip.module = trip.owners = buf_new(ctx);
    for (size_t i = 0; i < kernels->count; i++)
        kernels->list[i].is_selected = true;
    if (rules_text_read(&file, &reporter, "rules", slice_of("")) &&
        rules_writer_merge(&writer, &file) == EXIT_CLEAN) {
        rules_text_write(&file, "", &text);
        broken = check_file(&trip, &text, writer.rule_count);
    }
    rules_text_free(&file);
    lbi_buf_free(&text);
    lbi_buf_free(&trip.renamed);
    lbi_buf_free(&trip.module);
    lbi_buf_free(&trip.owners);
    lb_ctx_free(ctx);
    return broken;
}

static bool has_every_launch(const struct kernels *kernels)
{
    const struct tally *tally = kernels->tally;
    struct totals traced = {0};
    struct totals gathered = {0};

    for (size_t i = 0; i < BUF_COUNT(tally->launches, struct traced_launch); i++)
        totals_add(&traced, tally_launch(tally, i)->totals);
    for (size_t i = 0; i < kernels->count; i++)
        for (size_t j = 0; j < kernels->list[i].launch_count; j++)
            totals_add(&gathered, kernels->list[i].launches[j].totals);
    return traced.count == gathered.count && traced.ns == gathered.ns;
}

const char *check_written_rules(const struct tally *tally)
{
    struct reporter reporter = {.program = "fuzzer", .quiet = true};
    struct kernels kernels;
    const char *broken = NULL;

    if (!kernels_gather(&kernels, tally, &reporter))
        broken = "the names of a trace that was read give no kernels";
    else if (!has_every_launch(&kernels))
        broken = "launches are lost or doubled when names are merged";
    else
        broken = write_and_check(&kernels);
    kernels_free(&kernels);
    return broken;
}
