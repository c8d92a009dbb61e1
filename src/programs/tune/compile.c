/* Runs the compilers on a queue of variants, in parallel. Their input and output are files without
 * names, so nothing is left behind, however the program ends.
 *
 * One bad candidate must not cost the other kernels theirs. A variant that is refused is cut in
 * two, until the candidate stands alone. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/signals.h"
#include "programs/cli/spawn.h"
#include "programs/tune/tuner.h"

/* Each run reads the whole module, so a variant is cut for an idle processor only into parts with
 * this many candidates, or with so large a part of the module, and so many bytes of it. The numbers
 * are a judgement. */
enum { SHARE_CANDIDATES = 16, SHARE_DIVISOR = 16, SHARE_BYTES = 16 << 10 };

struct child {
    pid_t id; /* 0 for a free place */
    size_t variant;
    int log, object;
};

struct runner {
    struct tuner *tuner;
    struct buf *variants;
    round_fn *next_round; /* may be NULL */
    size_t started, running;
    struct child children[MOST_CHILDREN];
};

/* ---- The queue ---- */

/* A copy, since the queue may grow. */
static struct variant variant_at(const struct runner *runner, size_t index)
{
    return BUF_ITEMS(*runner->variants, struct variant)[index];
}

static size_t queue_length(const struct runner *runner)
{
    return BUF_COUNT(*runner->variants, struct variant);
}

static size_t size_of(struct variant variant)
{
    return BUF_COUNT(variant.candidates, struct candidate *);
}

static struct candidate *candidate_at(struct variant variant, size_t index)
{
    return BUF_ITEMS(variant.candidates, struct candidate *)[index];
}

void compile_queue(struct buf *variants, size_t index, struct candidate *candidate)
{
    const struct variant added = {candidate->kernel->module, new_buf()};

    if (index == BUF_COUNT(*variants, struct variant))
        lbi_buf_append(variants, &added, sizeof added);
    candidate->state = QUEUED;
    lbi_buf_append(&BUF_ITEMS(*variants, struct variant)[index].candidates,
                   (const void *)&candidate, sizeof(struct candidate *));
}

/* Moves the candidates from `first` on to a new variant at the end, except for refused ones. */
static void requeue(struct runner *runner, size_t index, size_t first)
{
    const struct variant old = variant_at(runner, index);
    const size_t end = queue_length(runner);

    for (size_t i = first; i < size_of(old); i++)
        if (candidate_at(old, i)->state != REFUSED)
            compile_queue(runner->variants, end, candidate_at(old, i));
    BUF_ITEMS(*runner->variants, struct variant)
    [index].candidates.length = first * sizeof(struct candidate *);
}

/* Returns false if it has only one candidate, which is then to blame. */
static bool requeue_in_halves(struct runner *runner, size_t index)
{
    const size_t size = size_of(variant_at(runner, index));

    if (size == 1)
        return false;
    requeue(runner, index, size / 2);
    requeue(runner, index, 0);
    return true;
}

/* The bytes that the compiler will work on, as if all kernels were of one size. */
static uint64_t work_of(struct variant variant)
{
    const struct module *module = variant.module;

    if (module->shares_callees)
        return module->text.length;
    return (uint64_t)module->text.length * size_of(variant) / module->kernel_count;
}

/* The longest runs go first, so that short ones are left to fill the end. */
static void bring_longest_forward(struct runner *runner)
{
    struct variant *list = BUF_ITEMS(*runner->variants, struct variant);
    size_t longest = runner->started;

    for (size_t i = longest + 1; i < queue_length(runner); i++)
        if (work_of(list[i]) > work_of(list[longest]))
            longest = i;
    const struct variant moved = list[longest];
    memmove(&list[runner->started + 1], &list[runner->started],
            (longest - runner->started) * sizeof *list);
    list[runner->started] = moved;
}

static size_t most_parts(struct variant variant)
{
    const size_t size = size_of(variant);

    /* The compiler then works on all the module's kernels, whichever are asked for. */
    if (variant.module->shares_callees)
        return 1;
    const uint64_t large_parts = smaller(size * SHARE_DIVISOR / variant.module->kernel_count,
                                         work_of(variant) / SHARE_BYTES);
    return (size_t)larger(size / SHARE_CANDIDATES, smaller(large_parts, size));
}

/* How many processors the next variant could keep busy until all the others have ended. */
static size_t fair_parts(const struct runner *runner)
{
    const uint64_t own = work_of(variant_at(runner, runner->started));
    uint64_t all = 1;

    for (size_t i = runner->started; i < queue_length(runner); i++)
        all += work_of(variant_at(runner, i));
    for (size_t i = 0; i < COUNT_OF(runner->children); i++)
        if (runner->children[i].id != 0)
            all += work_of(variant_at(runner, runner->children[i].variant));
    return (size_t)((own * runner->tuner->jobs + all / 2) / all);
}

/* Cuts the next variant if some processors have nothing to do, or would soon have. */
static void share_among_processors(struct runner *runner)
{
    const size_t index = runner->started;
    const size_t busy = runner->running + queue_length(runner) - index;
    const size_t idle = runner->tuner->jobs - smaller(busy, runner->tuner->jobs);
    const size_t wanted = larger(idle + 1, fair_parts(runner));

    for (size_t parts = smaller(wanted, most_parts(variant_at(runner, index))); parts > 1;
         parts--) {
        const size_t size = size_of(variant_at(runner, index));
        requeue(runner, index, size - size / parts);
    }
}

/* After a variant has ended in any way: if it was its module's last, the next round can start. */
static void continue_module(struct runner *runner, size_t ended)
{
    struct module *module = variant_at(runner, ended).module;

    for (size_t i = runner->started; i < queue_length(runner); i++)
        if (variant_at(runner, i).module == module)
            return;
    for (size_t i = 0; i < COUNT_OF(runner->children); i++)
        if (runner->children[i].id != 0 &&
            variant_at(runner, runner->children[i].variant).module == module)
            return;
    if (runner->next_round)
        runner->next_round(runner->tuner, module, runner->variants);
}

/* ---- Starting a compiler ---- */

static void release(struct child *child)
{
    close_if_open(child->log);
    close_if_open(child->object);
    child->id = 0;
}

static bool start_child(struct runner *runner, size_t index, int source)
{
    struct reporter *reporter = &runner->tuner->reporter;
    const struct variant variant = variant_at(runner, index);
    const struct back_end *back_end = variant.module->back_end;
    struct child *child = runner->children;
    struct words argv = {0};

    while (child->id != 0)
        child++;
    *child = (struct child){.variant = index, .log = scratch_file(reporter)};
    child->object = child->log >= 0 ? scratch_file(reporter) : -1;
    const int to_stdout[] = {source, child->object, child->log, -1};
    const int to_descriptor_3[] = {source, child->log, child->log, child->object};
    words_add(&argv, variant.module->compiler);
    back_end->add_arguments(&variant, &argv);
    if (child->object >= 0)
        child->id = spawn_start(reporter, argv.list,
                                back_end->writes_to_stdout ? to_stdout : to_descriptor_3);
    words_free(&argv);
    if (child->id <= 0) {
        release(child);
        return false;
    }
    runner->running++;
    return true;
}

static bool start_variant(struct runner *runner, size_t index, int source)
{
    const struct variant variant = variant_at(runner, index);
    struct candidate *first = candidate_at(variant, 0);

    switch (variant_write(runner->tuner, &variant, source)) {
    case VARIANT_WRITTEN:
        return start_child(runner, index, source);
    case VARIANT_THINNED:
        requeue(runner, index, 0);
        return true;
    case VARIANT_REFUSED:
        if (requeue_in_halves(runner, index))
            return true;
        first->state = REFUSED;
        if (does_not_build(first))
            return report_usage(&runner->tuner->reporter,
                                "%s refuses '%.200s', which needs %" PRIu32
                                " registers, and its other directives allow no such cap",
                                first->kernel->need.refuser, kernel_title(first->kernel),
                                first->kernel->need.registers);
        return first->kind != AS_IT_STANDS ||
               report_usage(&runner->tuner->reporter,
                            "'%.200s' cannot be given the bounds that the rules ask for",
                            kernel_title(first->kernel));
    case VARIANT_FAILED:
        break;
    }
    return false;
}

static bool start_next(struct runner *runner)
{
    const size_t index = runner->started;
    const int source = scratch_file(&runner->tuner->reporter);

    bring_longest_forward(runner);
    share_among_processors(runner);
    runner->started++;
    const bool ok = source >= 0 && start_variant(runner, index, source);
    close_if_open(source);
    if (ok)
        continue_module(runner, index);
    return ok;
}

/* ---- Its end ---- */

static bool take_failure(struct runner *runner, size_t index, int status, struct slice log)
{
    struct tuner *tuner = runner->tuner;
    const struct module *module = variant_at(runner, index).module;
    struct candidate *first = candidate_at(variant_at(runner, index), 0);

    if (first->kind == AS_IT_STANDS && WIFEXITED(status) &&
        need_take_refusal(tuner, &BUF_ITEMS(*runner->variants, struct variant)[index], log)) {
        requeue(runner, index, 0);
        return true;
    }
    /* If the module compiles as it stands, an ordinary failure is a candidate's fault. */
    if (first->kind == AS_IT_STANDS || !WIFEXITED(status)) {
        spawn_report_failure(&tuner->reporter, LB_ERROR, module->file, module->compiler, status,
                             log);
        if (module->if_compiler_fails && WIFEXITED(status))
            report(&tuner->reporter, LB_NOTE, "tool", module->file, "%s",
                   module->if_compiler_fails);
        return false;
    }
    if (requeue_in_halves(runner, index))
        return true;
    char *failure = spawn_describe_failure(status, log);
    first->state = REFUSED;
    first->failure = tuner_keep(tuner, failure);
    free(failure);
    return true;
}

static bool finish_child(struct runner *runner, struct child *child, int status)
{
    const struct variant variant = variant_at(runner, child->variant);
    struct buf log = new_buf();
    struct buf object = new_buf();
    bool ok = false;

    if (!read_fully(child->log, &log) || !read_fully(child->object, &object))
        report_io(&runner->tuner->reporter, variant.module->compiler, "read");
    else if (status == 0)
        ok = variant_measure(runner->tuner, &variant, buf_slice(&log), buf_slice(&object));
    else
        ok = take_failure(runner, child->variant, status, buf_slice(&log));
    lbi_buf_free(&log);
    lbi_buf_free(&object);
    release(child);
    runner->running--;
    runner->tuner->runs++;
    if (ok)
        continue_module(runner, child->variant);
    return ok;
}

static bool wait_for_one(struct runner *runner)
{
    int status = 0;
    const pid_t ended = spawn_wait(-1, &status);

    if (ended <= 0)
        return report_errno(&runner->tuner->reporter, NULL, "wait for the compiler");
    for (size_t i = 0; i < COUNT_OF(runner->children); i++)
        if (runner->children[i].id == ended)
            return finish_child(runner, &runner->children[i], status);
    return true;
}

static void stop_children(struct runner *runner)
{
    for (size_t i = 0; i < COUNT_OF(runner->children); i++) {
        struct child *child = &runner->children[i];
        if (child->id == 0)
            continue;
        if (kill(child->id, SIGKILL) == 0)
            spawn_wait(child->id, NULL);
        release(child);
    }
}

/* How many runs a kernel will take is not known until its last. */
static void show_progress(struct tuner *tuner)
{
    char words[64];

    (void)snprintf(words, sizeof words, "compiler runs: %zu, kernels done", tuner->runs);
    report_progress(&tuner->reporter, words, tuner->explored,
                    BUF_COUNT(tuner->kernels, struct tuned_kernel));
}

bool compile_in_rounds(struct tuner *tuner, struct buf *variants, round_fn *next_round)
{
    struct runner runner = {.tuner = tuner, .variants = variants, .next_round = next_round};
    bool ok = true;

    while (ok && (runner.started < queue_length(&runner) || runner.running > 0)) {
        show_progress(tuner);
        if (runner.started < queue_length(&runner) && runner.running < tuner->jobs)
            ok = start_next(&runner);
        else
            ok = wait_for_one(&runner);
    }
    stop_children(&runner);
    report_progress_clear(&tuner->reporter);
    FOR_EACH_ITEM (struct variant, variant, *variants)
        lbi_buf_free(&variant->candidates);
    lbi_buf_free(variants);
    return ok;
}

bool compile_variants(struct tuner *tuner, struct buf *variants)
{
    return compile_in_rounds(tuner, variants, NULL);
}
