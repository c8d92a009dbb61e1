/* Input and output are files without names: nothing is left behind, however the program ends.
 *
 * One bad candidate must not cost the other kernels theirs. A job that is refused is cut in two,
 * until the candidate stands alone. */
#include "programs/tune/jobs.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/signals.h"
#include "programs/cli/spawn.h"
#include "programs/tune/variant.h"
#include "programs/tune/whole_file.h"

/* Every run reads the whole module, so a smaller job is not worth cutting for an idle processor. */
enum { LEAST_TRIALS_TO_SHARE = 32 };

struct child {
    pid_t id; /* 0 for a free place */
    size_t job;
    int log, object;
};

struct runner {
    struct tuner *tuner;
    struct buf *jobs;
    size_t started, running;
    struct child children[MOST_CHILDREN];
};

/* Valid until a job is added. */
static struct job *job_at(const struct runner *runner, size_t index)
{
    return &BUF_ITEMS(*runner->jobs, struct job)[index];
}

static size_t job_count(const struct runner *runner)
{
    return BUF_COUNT(*runner->jobs, struct job);
}

static size_t trial_count(const struct job *job)
{
    return BUF_COUNT(job->trials, struct trial);
}

static struct trial *first_trial(const struct job *job)
{
    return BUF_ITEMS(job->trials, struct trial);
}

/* Moves the trials from `first` on into a new job, at the end of the queue. */
static bool move_to_new_job(struct runner *runner, size_t index, size_t first)
{
    struct job *old = job_at(runner, index);
    struct job added = {.module = old->module, .trials = buf_new(old->trials.ctx)};
    const size_t kept_bytes = first * sizeof(struct trial);

    if (!lbi_buf_append_slice(&added.trials, slice_from(buf_slice(&old->trials), kept_bytes)))
        return false;
    old->trials.length = kept_bytes;
    if (lbi_buf_append(runner->jobs, &added, sizeof added))
        return true;
    lbi_buf_free(&added.trials);
    return false;
}

static bool retry_in_halves(struct runner *runner, size_t index)
{
    if (!move_to_new_job(runner, index, trial_count(job_at(runner, index)) / 2))
        return false;
    return move_to_new_job(runner, index, 0);
}

static bool retry_without_refused(struct runner *runner, size_t index)
{
    struct job *job = job_at(runner, index);
    size_t kept = 0;

    FOR_EACH_ITEM (const struct trial, trial, job->trials)
        if (trial->row->state != ROW_REFUSED)
            first_trial(job)[kept++] = *trial;
    job->trials.length = kept * sizeof(struct trial);
    if (kept == 0)
        return true;
    return move_to_new_job(runner, index, 0);
}

static bool share_among_processors(struct runner *runner)
{
    for (size_t index = 0; index < job_count(runner); index++) {
        while (job_count(runner) < runner->tuner->jobs) {
            const struct job *job = job_at(runner, index);
            /* The compiler then works on all the module's kernels, whichever are asked for. */
            if (job->module->shares_callees || trial_count(job) < LEAST_TRIALS_TO_SHARE)
                break;
            const size_t idle = runner->tuner->jobs - job_count(runner);
            const size_t share =
                (size_t)larger(trial_count(job) / (idle + 1), LEAST_TRIALS_TO_SHARE / 2);
            if (!move_to_new_job(runner, index, trial_count(job) - share))
                return false;
        }
    }
    return true;
}

static pid_t spawn_compiler(struct tuner *tuner, const struct job *job, int source,
                            const struct child *child)
{
    const int to_stdout[] = {source, child->object, child->log, -1};
    const int to_descriptor_3[] = {source, child->log, child->log, child->object};
    struct arena strings = {.ctx = tuner->memory};
    struct buf argv = buf_new(tuner->memory);
    pid_t id = -1;

    argv_add(&argv, tuner->compiler);
    tuner->back_end->add_arguments(job, &strings, &argv);
    argv_add(&argv, NULL);
    if (tuner_has_memory(tuner))
        id = spawn_start(tuner->reporter, BUF_ITEMS(argv, const char *),
                         tuner->back_end->writes_to_stdout ? to_stdout : to_descriptor_3);
    lbi_buf_free(&argv);
    lbi_arena_free(&strings);
    return id;
}

static void release(struct child *child)
{
    close_if_open(child->log);
    close_if_open(child->object);
    child->id = 0;
}

static bool start_child(struct runner *runner, size_t index, int source)
{
    struct tuner *tuner = runner->tuner;
    struct child *child = runner->children;

    while (child->id != 0)
        child++;
    *child = (struct child){.job = index, .log = scratch_file(tuner->reporter), .object = -1};
    if (child->log >= 0)
        child->object = scratch_file(tuner->reporter);
    if (child->object >= 0)
        child->id = spawn_compiler(tuner, job_at(runner, index), source, child);
    if (child->id <= 0) {
        release(child);
        return false;
    }
    runner->running++;
    return true;
}

static bool start_with_source(struct runner *runner, size_t index, int source)
{
    const struct job *job = job_at(runner, index);

    switch (variant_write(runner->tuner, job, source)) {
    case VARIANT_WRITTEN:
        return start_child(runner, index, source);
    case VARIANT_THINNED:
        return retry_without_refused(runner, index);
    case VARIANT_REFUSED:
        if (trial_count(job) > 1)
            return retry_in_halves(runner, index);
        if (first_trial(job)->row->kind == ROW_AS_IT_STANDS)
            return report_usage(runner->tuner->reporter,
                                "'%.200s' cannot be given the bounds that the rules ask for",
                                first_trial(job)->kernel->label);
        first_trial(job)->row->state = ROW_REFUSED;
        return true;
    case VARIANT_FAILED:
        break;
    }
    return false;
}

static bool start_next_job(struct runner *runner)
{
    const int source = scratch_file(runner->tuner->reporter);

    if (source < 0)
        return false;
    const bool ok = start_with_source(runner, runner->started, source);
    runner->started++;
    close(source);
    return ok;
}

static bool take_readings(const struct tuner *tuner, const struct job *job)
{
    FOR_EACH_ITEM (const struct trial, trial, job->trials) {
        if (!trial->kernel->reading.is_done) {
            report(tuner->reporter, LB_ERROR, "tool", tuner->input.name,
                   "%s gave no register count for '%.200s'; is it really %s?", tuner->compiler,
                   trial->kernel->label, tuner->back_end->compiler);
            return false;
        }
        trial->row->measured = trial->kernel->reading;
        trial->row->state = ROW_MEASURED;
    }
    return true;
}

static bool measure(struct tuner *tuner, const struct job *job, const struct child *child)
{
    struct buf log = buf_new(tuner->memory);
    struct buf object = buf_new(tuner->memory);
    bool ok = whole_file_read(tuner->reporter, tuner->compiler, child->log, &log);

    FOR_EACH_ITEM (const struct trial, trial, job->trials)
        trial->kernel->reading = (struct measurement){.spilled_vgprs = LB_NOT_RECORDED,
                                                      .spill_count = LB_NOT_RECORDED,
                                                      .stack_bytes = LB_NOT_RECORDED};
    if (ok)
        ok = whole_file_read(tuner->reporter, tuner->compiler, child->object, &object);
    if (ok)
        ok = tuner->back_end->read_products(
            tuner, job, &(struct products){buf_slice(&log), buf_slice(&object)});
    if (ok)
        ok = take_readings(tuner, job);
    lbi_buf_free(&log);
    lbi_buf_free(&object);
    return ok;
}

static bool refuse_row(struct tuner *tuner, struct row *row, int status, int log)
{
    struct buf errors = new_buf();

    read_fully(log, &errors);
    char *failure = spawn_describe_failure(status, buf_slice(&errors));
    row->state = ROW_REFUSED;
    row->failure = lbi_arena_copy(&tuner->strings, slice_of(failure));
    free(failure);
    lbi_buf_free(&errors);
    return row->failure != NULL;
}

static bool finish_job(struct runner *runner, const struct child *child, int status)
{
    struct tuner *tuner = runner->tuner;
    const struct job *job = job_at(runner, child->job);

    if (status == 0)
        return measure(tuner, job, child);
    /* If the module compiles as it stands, an ordinary failure is a candidate's fault. */
    if (first_trial(job)->row->kind == ROW_AS_IT_STANDS || !WIFEXITED(status)) {
        struct buf errors = new_buf();
        read_fully(child->log, &errors);
        spawn_report_failure(tuner->reporter, LB_ERROR, tuner->input.name, tuner->compiler, status,
                             buf_slice(&errors));
        lbi_buf_free(&errors);
        if (job->module->if_compiler_fails && WIFEXITED(status))
            report(tuner->reporter, LB_NOTE, "tool", tuner->input.name, "%s",
                   job->module->if_compiler_fails);
        return false;
    }
    if (trial_count(job) > 1)
        return retry_in_halves(runner, child->job);
    return refuse_row(tuner, first_trial(job)->row, status, child->log);
}

static bool wait_for_one(struct runner *runner)
{
    int status = 0;
    const pid_t ended = spawn_wait(-1, &status);

    if (ended <= 0)
        return report_errno(runner->tuner->reporter, runner->tuner->compiler, "wait for it");
    for (size_t i = 0; i < COUNT_OF(runner->children); i++) {
        struct child *child = &runner->children[i];
        if (child->id != ended)
            continue;
        const bool ok = finish_job(runner, child, status);
        release(child);
        runner->running--;
        return ok;
    }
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

bool jobs_run(struct tuner *tuner, struct buf *jobs)
{
    struct runner runner = {.tuner = tuner, .jobs = jobs};
    bool ok = share_among_processors(&runner);

    while (ok && (runner.started < job_count(&runner) || runner.running > 0)) {
        report_progress(tuner->reporter, "compiling", runner.started - runner.running,
                        job_count(&runner));
        if (runner.started < job_count(&runner) && runner.running < tuner->jobs)
            ok = start_next_job(&runner);
        else
            ok = wait_for_one(&runner);
    }
    stop_children(&runner);
    report_progress_clear(tuner->reporter);
    return ok;
}
