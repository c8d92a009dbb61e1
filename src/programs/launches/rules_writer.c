/* A trace is a sample, so a new one adds to what earlier ones showed: a kernel's rule keeps the
 * shapes that this run did not see, and its bound allows them all.
 *
 * A launch with no size and no count says that the kernel may have other launches than those
 * listed. It keeps the tuners from giving it a thread bound. */
#include "programs/launches/rules_writer.h"

#include <stdlib.h>

#include "programs/cli/memory.h"
#include "programs/cli/output.h"
#include "programs/cli/rules.h"
#include "programs/launches/launch_list.h"
#include "programs/launches/name_kind.h"
#include "programs/launches/overlap.h"

#define AUTHOR "kernel-launches"

struct merger {
    struct rules_writer *writer;
    struct rules_text *file;
    struct lb_ctx *ctx;
    struct buf *matches; /* for each kernel, the numbers of the file's rules that select it */
    struct overlaps overlaps;
    struct buf launches, words, lines;
    bool breaks_a_launch;
};

/* What the file holds for one kernel. */
struct standing {
    const struct kernel *kernel;
    const size_t *numbers;
    size_t count;
    size_t earlier;         /* this program's own rule, or NO_INDEX */
    uint32_t earlier_bound; /* or 0 */
};

static const char *shown_path(const struct rules_writer *writer)
{
    return strcmp(writer->path, "-") == 0 ? "<stdout>" : writer->path;
}

static bool is_own(const struct stored_rule *rule)
{
    return slice_is(rule->mark.author, AUTHOR);
}

static bool has_unknown_launch(const struct rules_text *file, size_t number)
{
    struct lb_launch launch = {.size = sizeof launch};

    for (size_t i = 0; lb_rules_launch(file->rules, number, i, &launch) == LB_OK; i++)
        if (launch.threads == 0)
            return true;
    return false;
}

/* ---- The file's rules ---- */

/* A rule that names a symbol cannot be matched with a demangled name, but the reverse works. */
static bool match_symbols(struct merger *merger)
{
    const struct kernels *kernels = merger->writer->kernels;
    struct buf found = buf_new(merger->ctx);
    struct lb_rules *patterns = NULL;
    bool ok = true;

    for (size_t number = 0; ok && number < rules_text_count(merger->file); number++) {
        const char *name = (const char *)rules_text_at(merger->file, number)->name.data;
        if (name_kind_of(name) != MANGLED_NAME)
            continue;
        if (!patterns)
            patterns = kernels_as_rules(kernels);
        found.length = 0;
        rules_find_numbers(must(patterns), name, NULL, &found);
        for (size_t i = 0; ok && i < BUF_COUNT(found, size_t); i++)
            ok = lbi_buf_append(&merger->matches[BUF_ITEMS(found, size_t)[i]], &number,
                                sizeof number);
    }
    lb_rules_free(patterns);
    lbi_buf_free(&found);
    return ok;
}

static int compare_sizes(const void *a, const void *b)
{
    return compare_numbers(*(const size_t *)a, *(const size_t *)b);
}

static bool match_rules(struct merger *merger)
{
    const struct kernels *kernels = merger->writer->kernels;

    for (size_t i = 0; i < kernels->count; i++)
        merger->matches[i] = buf_new(merger->ctx);
    if (rules_text_count(merger->file) == 0)
        return true;
    if (!match_symbols(merger))
        return false;
    for (size_t i = 0; i < kernels->count; i++) {
        rules_find_numbers(merger->file->rules, kernels->list[i].traced_name, NULL,
                           &merger->matches[i]);
        lbi_buf_sort(&merger->matches[i], sizeof(size_t), compare_sizes);
    }
    return true;
}

/* The rule selects the kernel. Its name may be in another demangler's spelling. */
static bool is_earlier_rule(const struct merger *merger, const struct kernel *kernel, size_t number)
{
    const struct stored_rule *rule = rules_text_at(merger->file, number);

    if (!is_own(rule) || rule->is_replaced)
        return false;
    if (rule->is_symbol || slice_is(rule->name, kernel->pattern))
        return true;
    if (kernel->is_confused)
        return false;
    if (slice_ends(rule->name, ")"))
        return !kernel->symbol && slice_ends(slice_of(kernel->pattern), ")");
    return kernel->pattern_of_0_2 && slice_is(rule->name, kernel->pattern_of_0_2) &&
           !has_unknown_launch(merger->file, number);
}

static struct standing standing_of(const struct merger *merger, const struct kernel *kernel)
{
    const struct buf *matches = &merger->matches[kernel - merger->writer->kernels->list];
    struct standing standing = {kernel, BUF_ITEMS(*matches, size_t), BUF_COUNT(*matches, size_t),
                                NO_INDEX, 0};

    for (size_t i = 0; i < standing.count; i++) {
        const size_t number = standing.numbers[i];
        if (is_earlier_rule(merger, kernel, number) &&
            (standing.earlier == NO_INDEX ||
             slice_is(rules_text_at(merger->file, number)->name, kernel->pattern)))
            standing.earlier = number;
    }
    standing.earlier_bound = rules_text_value(merger->file, standing.earlier, LB_MAX_THREADS);
    return standing;
}

static void report_broken_launch(struct merger *merger, const struct stored_rule *rule,
                                 enum lb_key key, const char *label)
{
    report(
        merger->writer->reporter, LB_ERROR, "breaks-launch", shown_path(merger->writer),
        "%s in the rule for '%.*s' breaks a traced launch of '%.200s', so the file is left as it "
        "is; change or delete that rule, or name another file",
        lb_key_name(key), SLICE_ARGS(rule->name), label);
    merger->breaks_a_launch = true;
}

/* Of the rules that stay, the last to ask for the key decides, on each architecture. One with
 * if_unset may not apply at all, which only the kernel's code can tell. */
static void check_key(struct merger *merger, const struct standing *standing, enum lb_key key)
{
    struct lb_request request = {.size = sizeof request};

    for (size_t i = standing->count; i-- > 0;) {
        const size_t number = standing->numbers[i];
        const struct stored_rule *rule = rules_text_at(merger->file, number);
        if (number == standing->earlier || rule->is_replaced ||
            lb_rules_request(merger->file->rules, number, key, &request) != LB_OK ||
            request.if_unset)
            continue;
        if (setting_breaks_launch(request.setting, standing->kernel)) {
            report_broken_launch(merger, rule, key, standing->kernel->label);
            return;
        }
        if (!rule->has_arch)
            return;
    }
}

/* ---- Shortened names ---- */

static void list_overlaps(struct merger *merger)
{
    const struct kernels *kernels = merger->writer->kernels;

    for (size_t i = 0; i < BUF_COUNT(kernels->tally->launches, struct traced_launch); i++) {
        const struct traced_launch *launch = tally_launch(kernels->tally, i);
        const struct kernel *kernel = &kernels->list[kernels->kernel_of_name[launch->name]];
        const uint32_t threads = launch->shape.threads;
        if (kernel->may_be_short || tally_name(kernels->tally, launch->name)->may_be_short)
            overlaps_add(&merger->overlaps, slice_of(kernel->label), SHORT_IN_TRACES,
                         threads > 0 ? threads : UINT32_MAX);
        else
            overlaps_add(&merger->overlaps, slice_of(kernel->label), WHOLE_IN_TRACES, threads);
    }
    for (size_t number = 0; number < rules_text_count(merger->file); number++) {
        const struct stored_rule *rule = rules_text_at(merger->file, number);
        if (is_own(rule))
            overlaps_add(&merger->overlaps, rule->name,
                         has_unknown_launch(merger->file, number) ? SHORT_IN_FILE : WHOLE_IN_FILE,
                         rules_text_largest_launch(merger->file, number));
    }
}

/* Between two runs, a launch under a short name is put down to a kernel with a whole name that has
 * one as large. Otherwise a first trace with short names would spoil the file for good. */
static bool is_unexplained(struct namesakes namesakes, enum name_source source)
{
    return namesakes.largest[source] >
           larger(namesakes.largest[WHOLE_IN_TRACES], namesakes.largest[WHOLE_IN_FILE]);
}

static bool may_have_larger_launch(const struct merger *merger, const struct kernel *kernel,
                                   uint32_t largest)
{
    const struct namesakes namesakes = overlaps_find(&merger->overlaps, slice_of(kernel->label));

    return namesakes.largest[SHORT_IN_TRACES] > largest ||
           (namesakes.largest[SHORT_IN_FILE] > largest && is_unexplained(namesakes, SHORT_IN_FILE));
}

static void check_earlier_bounds(struct merger *merger)
{
    for (size_t number = 0; number < rules_text_count(merger->file); number++) {
        const struct stored_rule *rule = rules_text_at(merger->file, number);
        if (!is_own(rule) || rule->is_replaced ||
            rules_text_value(merger->file, number, LB_MAX_THREADS) == 0 ||
            !is_unexplained(overlaps_find(&merger->overlaps, rule->name), SHORT_IN_TRACES))
            continue;
        report(merger->writer->reporter, LB_ERROR, "breaks-launch", shown_path(merger->writer),
               "max_threads in the rule for '%.*s' may break a larger launch under a shortened "
               "name, so the file is left as it is; give a trace with mangled names",
               SLICE_ARGS(rule->name));
        merger->breaks_a_launch = true;
    }
}

/* ---- One rule ---- */

/* Why the kernel may have other launches than those listed; or NULL. */
static const char *doubt_about(const struct merger *merger, const struct standing *standing,
                               uint32_t largest)
{
    const struct kernel *kernel = standing->kernel;
    /* An earlier trace left no doubt, and this one only knows less. */
    const bool is_settled = standing->earlier_bound > 0;

    if (kernel->may_be_short && !is_settled)
        return "its name may be shortened, and so belong to another kernel";
    if (kernel->is_confused)
        return "no pattern tells it from another kernel in the traces";
    if (may_have_larger_launch(merger, kernel, largest))
        return "a larger launch under a shortened name may be one of its own";
    if (kernel->may_lack_launches && !is_settled)
        return "a CUDA graph may launch it with another size";
    return NULL;
}

/* A tuner's rule that gives the same bound is no obstacle, and neither is any rule to a bound that
 * is there already. */
static bool has_rival_bound(const struct merger *merger, const struct standing *standing,
                            uint32_t bound)
{
    struct lb_request request = {.size = sizeof request};
    const struct lb_rules *rules = merger->file->rules;

    for (size_t i = 0; i < standing->count && bound != standing->earlier_bound; i++) {
        const size_t number = standing->numbers[i];
        const struct stored_rule *rule = rules_text_at(merger->file, number);
        if (number == standing->earlier || rule->is_replaced)
            continue;
        if (rule->mark.author.length > 0 &&
            rules_text_value(merger->file, number, LB_MAX_THREADS) == bound)
            continue;
        if (lb_rules_request(rules, number, LB_MAX_THREADS, &request) == LB_OK ||
            lb_rules_request(rules, number, LB_REQUIRED_THREADS, &request) == LB_OK)
            return true;
    }
    return false;
}

/* A trace may have any text for a name, but the reader of rules refuses what looks like a slip of
 * the pen, such as a dot at the end. One such rule would make the whole file useless. */
static bool can_be_read_back(const struct kernel *kernel)
{
    const struct new_rule rule = {.mark = AUTHOR,
                                  .name = kernel->symbol ? kernel->symbol : kernel->pattern,
                                  .is_symbol = kernel->symbol != NULL};
    struct buf text = new_buf();
    struct rules_text file;

    rules_text_read(&file, NULL, "", slice_of(""));
    rules_text_put(&file, NO_INDEX, 0, &rule);
    rules_text_write(&file, "", &text);
    rules_text_free(&file);
    const bool ok = rules_text_read(&file, NULL, "", buf_slice(&text));
    rules_text_free(&file);
    lbi_buf_free(&text);
    return ok;
}

/* NULL if nothing speaks against a rule. */
static const char *obstacle_to_rule(const struct kernel *kernel)
{
    if (!rules_can_hold(kernel->traced_name) || !rules_can_hold(kernel->pattern))
        return "its name holds bytes that are not printable text";
    if (!can_be_read_back(kernel))
        return "a rules file would refuse its name";
    return NULL;
}

static struct launch_sizes gather_launches(struct merger *merger, const struct standing *standing)
{
    const struct kernel *kernel = standing->kernel;
    const char *name = kernel->symbol ? kernel->symbol : kernel->pattern;

    merger->launches.length = 0;
    launch_list_add_traced(&merger->launches, kernel);
    for (size_t i = 0; i < standing->count; i++) {
        const size_t number = standing->numbers[i];
        const struct stored_rule *rule = rules_text_at(merger->file, number);
        enum launch_origin origin = FROM_OTHER_RULE;
        if (number == standing->earlier)
            origin = FROM_EARLIER_RULE;
        else if (!is_own(rule) && !rule->has_arch && slice_is(rule->name, name))
            origin = FROM_EDITED_RULE;
        launch_list_add_stated(&merger->launches, merger->file->rules, number, origin);
    }
    return launch_list_merge(&merger->launches);
}

/* 0 if it gets none, for which there is a warning. */
static uint32_t choose_bound(struct merger *merger, const struct standing *standing,
                             struct launch_sizes sizes, const char *doubt)
{
    const char *obstacle = sizes.has_unknown ? "a launch of it has no block size" : doubt;

    if (!obstacle && has_rival_bound(merger, standing, sizes.largest))
        obstacle = "another rule in the file decides its thread bound";
    if (!obstacle)
        return sizes.largest;
    report(merger->writer->reporter, LB_WARNING, "no-rule", shown_path(merger->writer),
           "no bound is written for '%.200s'%s: %s", standing->kernel->label,
           standing->earlier_bound > 0 ? ", and its earlier one is removed" : "", obstacle);
    return 0;
}

static void write_rule(struct merger *merger, const struct standing *standing)
{
    const struct launch_sizes sizes = gather_launches(merger, standing);
    const char *doubt = doubt_about(merger, standing, sizes.largest);
    uint32_t bound = 0;

    if (merger->writer->with_bounds || standing->earlier_bound > 0)
        bound = choose_bound(merger, standing, sizes, doubt);
    /* A rule that someone has edited says it all. */
    if (merger->launches.length == 0 && bound == 0) {
        if (standing->earlier != NO_INDEX)
            rules_text_remove(merger->file, standing->earlier);
        return;
    }
    merger->words.length = merger->lines.length = 0;
    lbi_buf_append_text(&merger->words, AUTHOR);
    if (doubt)
        lbi_buf_printf(&merger->words, ": the last block is unknown, since %s.", doubt);
    lbi_buf_append_text(&merger->lines, "  traced: true\n");
    launch_list_write(&merger->launches, doubt != NULL, &merger->lines);

    const struct kernel *kernel = standing->kernel;
    const struct new_rule rule = {.mark = lbi_buf_string(&merger->words),
                                  .name = kernel->symbol ? kernel->symbol : kernel->pattern,
                                  .is_symbol = kernel->symbol != NULL,
                                  .settings =
                                      &(struct lb_setting){LB_MAX_THREADS, {bound, 1, 1}, 0},
                                  .setting_count = bound > 0 ? 1 : 0,
                                  .more_lines = lbi_buf_string(&merger->lines)};
    /* A pattern over symbols cannot be tried on a demangled name. With --bounds new rules therefore
     * go first, where any such rule overrides them. */
    const size_t place = merger->writer->with_bounds ? 0 : rules_text_count(merger->file);
    rules_text_put(merger->file, standing->earlier, place, &rule);
    merger->writer->rule_count++;
}

static void merge_kernel(struct merger *merger, const struct kernel *kernel)
{
    static const enum lb_key keys[] = {LB_MAX_THREADS, LB_REQUIRED_THREADS, LB_MAX_CLUSTER_BLOCKS,
                                       LB_REQUIRED_CLUSTER_BLOCKS};
    const char *obstacle = obstacle_to_rule(kernel);

    if (!ctx_can_go_on(merger->ctx))
        return;
    if (obstacle) {
        report(merger->writer->reporter, LB_WARNING, "no-rule", shown_path(merger->writer),
               "no rule is written for '%.200s': %s", kernel->traced_name, obstacle);
        return;
    }
    const struct standing standing = standing_of(merger, kernel);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        check_key(merger, &standing, keys[i]);
    write_rule(merger, &standing);
}

/* ---- The file ---- */

enum exit_status rules_writer_merge(struct rules_writer *writer, struct rules_text *file)
{
    const struct kernels *kernels = writer->kernels;
    struct lb_ctx *ctx = kernels->text.ctx;
    struct merger merger = {.writer = writer,
                            .file = file,
                            .ctx = ctx,
                            .matches = lbi_ctx_allocate(ctx, kernels->count, sizeof(struct buf)),
                            .overlaps = overlaps_new(ctx)};
    struct buf sorted = buf_new(ctx);

    if (!merger.matches)
        return EXIT_TROUBLE;
    merger.launches = merger.words = merger.lines = buf_new(ctx);
    if (match_rules(&merger) && kernels_sort(kernels, BY_LABEL, &sorted)) {
        list_overlaps(&merger);
        for (size_t i = 0; i < BUF_COUNT(sorted, const struct kernel *); i++)
            merge_kernel(&merger, BUF_ITEMS(sorted, const struct kernel *)[i]);
        check_earlier_bounds(&merger);
    }
    for (size_t i = 0; i < kernels->count; i++)
        lbi_buf_free(&merger.matches[i]);
    free(merger.matches);
    overlaps_free(&merger.overlaps);
    lbi_buf_free(&merger.launches);
    lbi_buf_free(&merger.words);
    lbi_buf_free(&merger.lines);
    lbi_buf_free(&sorted);
    if (!ctx_can_go_on(ctx))
        return EXIT_TROUBLE;
    return merger.breaks_a_launch ? EXIT_FINDING : EXIT_CLEAN;
}

static enum exit_status merge(void *writer, struct rules_text *file)
{
    return rules_writer_merge(writer, file);
}

enum exit_status rules_writer_save(struct rules_writer *writer)
{
    const struct rules_update update = {
        .reporter = writer->reporter,
        .path = writer->path,
        .heading = "# Saved by kernel-launches. A trace is a sample: other inputs, settings or "
                   "GPUs may launch\n# these kernels with other sizes. Add those launches before "
                   "you rely on a bound.\n",
        .merge = merge,
        .user = writer};
    const enum exit_status status = rules_update_run(&update);

    if (status == EXIT_CLEAN && !writer->reporter->json && !output_is_stdout(writer->path))
        report(writer->reporter, LB_NOTE, "edit", writer->path, "wrote %zu rule%s",
               writer->rule_count, writer->rule_count == 1 ? "" : "s");
    return status;
}
