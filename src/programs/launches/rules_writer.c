/* A trace is a sample, so a new one adds to what earlier ones showed: a kernel's rule keeps the
 * shapes that this run did not see, and its bound allows them all.
 *
 * A launch with no size and no count says that the kernel may have other launches than those
 * listed. It keeps the tuners from giving it a thread bound. */
#include "programs/launches/rules_writer.h"

#include <stdlib.h>

#include "programs/cli/output.h"
#include "programs/launches/trace.h"

#define AUTHOR "kernel-launches"

/* What the file holds for one kernel. */
struct kernel_rules {
    const struct kernel *kernel;
    struct buf numbers;     /* of size_t: the rules that select it, in order */
    size_t earlier;         /* this program's own rule, or NO_INDEX */
    uint32_t earlier_bound; /* or 0 */
};

/* Where a name comes from, and whether it is known to be whole. */
enum name_source { SHORT_IN_TRACES, WHOLE_IN_TRACES, SHORT_IN_FILE, WHOLE_IN_FILE, NAME_SOURCES };

/* Profilers drop namespaces, template arguments or parameters, but keep the last word of a name. So
 * a shortened name may stand for any kernel with that word. */
struct namesakes {
    uint32_t largest[NAME_SOURCES]; /* the threads of their largest launch, or 0 */
};

struct merger {
    struct rules_writer *writer;
    struct rules_text *file;
    struct kernel_rules *stored; /* for each kernel */
    struct table by_last_word;
    struct buf namesakes;
    bool breaks_a_launch;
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
    struct lb_rules *patterns = must(lb_rules_new(kernels->library));
    struct buf found = new_buf();
    size_t added = 0;
    bool ok = true;

    for (size_t number = 0; ok && number < rules_text_count(merger->file); number++) {
        const char *name = (const char *)rules_text_at(merger->file, number)->name.data;
        if (lb_name_classify(name) != LB_NAME_MANGLED)
            continue;
        /* Few files have such a rule, so the patterns wait for the first. */
        for (; ok && added < kernels->count; added++) {
            const struct kernel *kernel = &kernels->list[added];
            const char *text = kernel_rule_name(kernel);
            const struct lb_rule rule = {.size = sizeof rule,
                                         .pattern = kernel->is_by_symbol ? NULL : text,
                                         .symbol = kernel->is_by_symbol ? text : NULL};
            ok = lb_rules_add(patterns, &rule) == LB_OK;
        }
        found.length = 0;
        rules_find_numbers(patterns, name, NULL, &found);
        FOR_EACH_ITEM (const size_t, kernel, found)
            lbi_buf_append(&merger->stored[*kernel].numbers, &number, sizeof number);
    }
    lb_rules_free(patterns);
    lbi_buf_free(&found);
    return ok;
}

static int compare_sizes(const void *a, const void *b)
{
    return compare_numbers(*(const size_t *)a, *(const size_t *)b);
}

/* The rule selects the kernel. Its name may be in another demangler's spelling. */
static bool is_earlier_rule(const struct merger *merger, const struct kernel *kernel, size_t number)
{
    const struct stored_rule *rule = rules_text_at(merger->file, number);

    if (!is_own(rule) || rule->is_replaced)
        return false;
    if (rule->is_symbol || slice_is(rule->name, kernel->name->pattern))
        return true;
    if (kernel->is_confused)
        return false;
    if (slice_ends(rule->name, ")"))
        return !kernel->is_by_symbol && slice_ends(slice_of(kernel->name->pattern), ")");
    return kernel->was_by_name_in_0_2 && slice_is(rule->name, kernel->name->name_pattern) &&
           !has_unknown_launch(merger->file, number);
}

static void find_rules(const struct merger *merger, struct kernel_rules *stored)
{
    const struct kernel *kernel = stored->kernel;

    if (rules_text_count(merger->file) > 0)
        rules_find_numbers(merger->file->rules, kernel->traced_name, NULL, &stored->numbers);
    lbi_buf_sort(&stored->numbers, sizeof(size_t), compare_sizes);
    FOR_EACH_ITEM (const size_t, number, stored->numbers)
        if (is_earlier_rule(merger, kernel, *number) &&
            (stored->earlier == NO_INDEX ||
             slice_is(rules_text_at(merger->file, *number)->name, kernel->name->pattern)))
            stored->earlier = *number;
    stored->earlier_bound = rules_text_value(merger->file, stored->earlier, LB_MAX_THREADS);
}

static bool breaks_traced_launch(const struct lb_setting *setting, const struct kernel *kernel)
{
    for (size_t i = 0; i < kernel->launch_count; i++) {
        const struct shape *shape = &kernel->launches[i].shape;
        struct lb_launch launch = {.size = sizeof launch,
                                   .threads = shape->threads,
                                   .cluster_blocks = shape->cluster_blocks};
        memcpy(launch.block, shape->block, sizeof launch.block);
        memcpy(launch.cluster, shape->cluster, sizeof launch.cluster);
        if (lb_setting_breaks_launch(setting, &launch))
            return true;
    }
    return false;
}

/* Of the rules that stay, the last to ask for the key decides, on each architecture. One with
 * if_unset may not apply at all, which only the kernel's code can tell. */
static void check_key(struct merger *merger, const struct kernel_rules *stored, enum lb_key key)
{
    struct lb_request request;

    for (size_t i = BUF_COUNT(stored->numbers, size_t); i-- > 0;) {
        const size_t number = BUF_ITEMS(stored->numbers, size_t)[i];
        const struct stored_rule *rule = rules_text_at(merger->file, number);
        if (number == stored->earlier || rule->is_replaced ||
            !rules_text_request(merger->file, number, key, &request) || request.if_unset)
            continue;
        if (breaks_traced_launch(&request.setting, stored->kernel)) {
            report(merger->writer->reporter, LB_ERROR, "breaks-launch", shown_path(merger->writer),
                   "%s in the rule for '%.*s' breaks a traced launch of '%.200s', so the file is "
                   "left as it is; change or delete that rule, or name another file",
                   lb_key_name(key), SLICE_ARGS(rule->name), kernel_label(stored->kernel));
            merger->breaks_a_launch = true;
            return;
        }
        if (!rule->has_arch)
            return;
    }
}

/* ---- Shortened names ---- */

static struct namesakes *namesakes_of(struct merger *merger, struct slice name)
{
    const struct slice word = name_last_word(name);
    size_t index = lbi_table_get(&merger->by_last_word, word);

    if (index == NO_INDEX) {
        index = BUF_COUNT(merger->namesakes, struct namesakes);
        lbi_buf_append_zeros(&merger->namesakes, sizeof(struct namesakes));
        lbi_table_put(&merger->by_last_word, word, index);
    }
    return &BUF_ITEMS(merger->namesakes, struct namesakes)[index];
}

static void add_namesake(struct merger *merger, struct slice name, enum name_source source,
                         uint32_t threads)
{
    uint32_t *largest = &namesakes_of(merger, name)->largest[source];

    *largest = (uint32_t)larger(*largest, threads);
}

static void list_namesakes(struct merger *merger)
{
    const struct kernels *kernels = merger->writer->kernels;

    FOR_EACH_ITEM (const struct traced_launch, launch, kernels->tally->launches) {
        const struct kernel *kernel = &kernels->list[kernels->kernel_of_name[launch->name]];
        const uint32_t threads = launch->shape.threads;
        if (kernel->may_be_short || tally_name(kernels->tally, launch->name)->may_be_short)
            add_namesake(merger, slice_of(kernel_label(kernel)), SHORT_IN_TRACES,
                         threads > 0 ? threads : UINT32_MAX);
        else
            add_namesake(merger, slice_of(kernel_label(kernel)), WHOLE_IN_TRACES, threads);
    }
    for (size_t number = 0; number < rules_text_count(merger->file); number++) {
        const struct stored_rule *rule = rules_text_at(merger->file, number);
        if (is_own(rule))
            add_namesake(merger, rule->name,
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

static bool may_have_larger_launch(struct merger *merger, const struct kernel *kernel,
                                   uint32_t largest)
{
    const struct namesakes namesakes = *namesakes_of(merger, slice_of(kernel_label(kernel)));

    return namesakes.largest[SHORT_IN_TRACES] > largest ||
           (namesakes.largest[SHORT_IN_FILE] > largest && is_unexplained(namesakes, SHORT_IN_FILE));
}

static void check_earlier_bounds(struct merger *merger)
{
    for (size_t number = 0; number < rules_text_count(merger->file); number++) {
        const struct stored_rule *rule = rules_text_at(merger->file, number);
        if (!is_own(rule) || rule->is_replaced ||
            rules_text_value(merger->file, number, LB_MAX_THREADS) == 0 ||
            !is_unexplained(*namesakes_of(merger, rule->name), SHORT_IN_TRACES))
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
static const char *doubt_about(struct merger *merger, const struct kernel_rules *stored,
                               uint32_t largest)
{
    const struct kernel *kernel = stored->kernel;
    /* An earlier trace left no doubt, and this one only knows less. */
    const bool is_settled = stored->earlier_bound > 0;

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

/* A tuner's rule that gives the same bound is no rival, and neither is any rule to a bound that
 * is there already. */
static bool has_rival_bound(const struct rules_text *file, const struct kernel_rules *stored,
                            uint32_t bound)
{
    if (bound == stored->earlier_bound)
        return false;
    FOR_EACH_ITEM (const size_t, number, stored->numbers) {
        const struct stored_rule *rule = rules_text_at(file, *number);
        if (*number == stored->earlier || rule->is_replaced ||
            (rule->mark.author.length > 0 &&
             rules_text_value(file, *number, LB_MAX_THREADS) == bound))
            continue;
        if (rules_text_request(file, *number, LB_MAX_THREADS, NULL) ||
            rules_text_request(file, *number, LB_REQUIRED_THREADS, NULL))
            return true;
    }
    return false;
}

/* A trace may have any text for a name, but the reader of rules refuses what looks like a slip of
 * the pen, such as a dot at the end. One such rule would make the whole file useless. */
static bool can_be_read_back(const struct kernel *kernel)
{
    const struct new_rule rule = {
        .mark = AUTHOR, .name = kernel_rule_name(kernel), .is_symbol = kernel->is_by_symbol};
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
static const char *why_no_rule(const struct kernel *kernel)
{
    if (!rules_can_hold(kernel->traced_name) || !rules_can_hold(kernel->name->pattern))
        return "its name holds bytes that are not printable text";
    if (!can_be_read_back(kernel))
        return "a rules file would refuse its name";
    return NULL;
}

static struct launch_sizes gather_launches(const struct rules_text *file,
                                           const struct kernel_rules *stored, struct buf *launches)
{
    launch_list_add_traced(launches, stored->kernel);
    FOR_EACH_ITEM (const size_t, number, stored->numbers) {
        const struct stored_rule *rule = rules_text_at(file, *number);
        enum launch_origin origin = FROM_OTHER_RULE;
        if (*number == stored->earlier)
            origin = FROM_EARLIER_RULE;
        else if (!is_own(rule) && !rule->has_arch &&
                 slice_is(rule->name, kernel_rule_name(stored->kernel)))
            origin = FROM_EDITED_RULE;
        launch_list_add_stated(launches, file->rules, *number, origin);
    }
    return launch_list_merge(launches);
}

/* 0 if it gets none, for which there is a warning. */
static uint32_t choose_bound(struct merger *merger, const struct kernel_rules *stored,
                             struct launch_sizes sizes, const char *doubt)
{
    const char *reason = sizes.has_unknown ? "a launch of it has no block size" : doubt;

    if (!reason && has_rival_bound(merger->file, stored, sizes.largest))
        reason = "another rule in the file decides its thread bound";
    if (!reason)
        return sizes.largest;
    report(merger->writer->reporter, LB_WARNING, "no-rule", shown_path(merger->writer),
           "no bound is written for '%.200s'%s: %s", kernel_label(stored->kernel),
           stored->earlier_bound > 0 ? ", and its earlier one is removed" : "", reason);
    return 0;
}

static void put_rule(struct merger *merger, const struct kernel_rules *stored,
                     const struct buf *launches, uint32_t bound, const char *doubt)
{
    char *mark = doubt ? string_printf(AUTHOR ": the last block is unknown, since %s.", doubt)
                       : string_copy(AUTHOR);
    struct buf lines = new_buf();

    lbi_buf_append_text(&lines, "  traced: true\n");
    launch_list_write(launches, doubt != NULL, &lines);
    const struct lb_setting setting = {.key = LB_MAX_THREADS, .value = {bound, 1, 1}};
    const struct new_rule rule = {.mark = mark,
                                  .name = kernel_rule_name(stored->kernel),
                                  .is_symbol = stored->kernel->is_by_symbol,
                                  .settings = &setting,
                                  .setting_count = bound > 0 ? 1 : 0,
                                  .more_lines = lbi_buf_string(&lines)};
    /* A pattern over symbols cannot be tried on a demangled name. With --bounds new rules therefore
     * go first, where any such rule overrides them. */
    const size_t place = merger->writer->with_bounds ? 0 : rules_text_count(merger->file);
    rules_text_put(merger->file, stored->earlier, place, &rule);
    merger->writer->rule_count++;
    lbi_buf_free(&lines);
    free(mark);
}

static void merge_kernel(struct merger *merger, struct kernel_rules *stored)
{
    static const enum lb_key keys[] = {LB_MAX_THREADS, LB_REQUIRED_THREADS, LB_MAX_CLUSTER_BLOCKS,
                                       LB_REQUIRED_CLUSTER_BLOCKS};
    const char *reason = why_no_rule(stored->kernel);
    struct buf launches = new_buf();
    uint32_t bound = 0;

    if (reason) {
        report(merger->writer->reporter, LB_WARNING, "no-rule", shown_path(merger->writer),
               "no rule is written for '%.200s': %s", stored->kernel->traced_name, reason);
        return;
    }
    find_rules(merger, stored);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        check_key(merger, stored, keys[i]);

    const struct launch_sizes sizes = gather_launches(merger->file, stored, &launches);
    const char *doubt = doubt_about(merger, stored, sizes.largest);
    if (merger->writer->with_bounds || stored->earlier_bound > 0)
        bound = choose_bound(merger, stored, sizes, doubt);
    /* With neither, a rule that someone has edited says it all. */
    if (launches.length > 0 || bound > 0)
        put_rule(merger, stored, &launches, bound, doubt);
    else if (stored->earlier != NO_INDEX)
        rules_text_remove(merger->file, stored->earlier);
    lbi_buf_free(&launches);
}

/* ---- The file ---- */

enum exit_status rules_writer_merge(void *user, struct rules_text *file)
{
    struct rules_writer *writer = user;
    const struct kernels *kernels = writer->kernels;
    struct merger merger = {.writer = writer,
                            .file = file,
                            .stored = allocate(kernels->count, sizeof *merger.stored),
                            .by_last_word.ctx = program_memory(),
                            .namesakes = new_buf()};
    struct buf sorted = kernels_sorted(kernels, BY_LABEL);
    enum exit_status status = EXIT_TROUBLE;

    for (size_t i = 0; i < kernels->count; i++)
        merger.stored[i] = (struct kernel_rules){&kernels->list[i], new_buf(), NO_INDEX, 0};
    if (match_symbols(&merger)) {
        list_namesakes(&merger);
        FOR_EACH_ITEM (const struct kernel *, kernel, sorted)
            merge_kernel(&merger, &merger.stored[*kernel - kernels->list]);
        check_earlier_bounds(&merger);
        status = merger.breaks_a_launch ? EXIT_FINDING : EXIT_CLEAN;
    }
    for (size_t i = 0; i < kernels->count; i++)
        lbi_buf_free(&merger.stored[i].numbers);
    free(merger.stored);
    lbi_table_free(&merger.by_last_word);
    lbi_buf_free(&merger.namesakes);
    lbi_buf_free(&sorted);
    return status;
}

enum exit_status rules_writer_save(struct rules_writer *writer)
{
    const struct rules_update update = {
        .reporter = writer->reporter,
        .path = writer->path,
        .heading = "# Saved by kernel-launches. A trace is a sample: other inputs, settings or "
                   "GPUs may launch\n# these kernels with other sizes. Add those launches before "
                   "you rely on a bound.\n",
        .merge = rules_writer_merge,
        .user = writer};
    const enum exit_status status = rules_update_run(&update);

    if (status == EXIT_CLEAN && !writer->reporter->json && !output_is_stdout(writer->path))
        report(writer->reporter, LB_NOTE, "edit", writer->path, "wrote %zu rule%s",
               writer->rule_count, plural(writer->rule_count));
    return status;
}
