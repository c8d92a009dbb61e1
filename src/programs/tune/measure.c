/* Runs ptxas, in parallel. Round N gives every kernel its Nth candidate, so one run serves them
 * all. Input and output are files without names: nothing is left behind, however the program ends.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/signals.h"
#include "programs/cli/spawn.h"
#include "programs/tune/tune.h"

enum { LONGEST_ENTRY_LIST = 60000 };

struct job {
    size_t round;
    const struct tuned_kernel *only; /* NULL: every kernel that has this round */
    pid_t child;
    int log;
};

struct queue {
    struct tuner *tuner;
    struct job *jobs;
    size_t count, started, finished;
};

static const struct candidate *candidate_of(const struct job *job,
                                            const struct tuned_kernel *kernel)
{
    return !job->only || job->only == kernel ? candidate_in_round(kernel, job->round) : NULL;
}

static enum lb_status add_rules(struct lb_rules *rules, const struct tuned_kernel *kernel,
                                const struct candidate *candidate)
{
    enum lb_status status = lb_rules_select(rules, kernel->symbol);

    if (status == LB_OK && candidate_sets_threads(kernel, candidate))
        status = lb_rules_set(rules, kernel->symbol, LB_MAX_THREADS,
                              (uint32_t[]){candidate->threads, 1, 1});
    if (status != LB_OK || candidate->as_it_stands)
        return status;
    return candidate->min_blocks > 0 ? lb_rules_set(rules, kernel->symbol, LB_MIN_BLOCKS,
                                                    (uint32_t[]){candidate->min_blocks, 1, 1})
                                     : lb_rules_strip(rules, kernel->symbol, LB_MIN_BLOCKS);
}

/* Findings were shown when the kernels were collected; here they only rule a candidate out. */
static void report_trouble(void *reporter, const struct lb_diag *diag)
{
    if (strcmp(diag->id, "io") == 0)
        report_diag(reporter, diag);
}

static enum lb_status write_variant(struct tuner *tuner, const struct job *job, int fd)
{
    const struct lb_input input = input_for_library(&tuner->input);
    const struct lb_output output = scratch_output(&fd);
    struct lb_ctx *ctx = lb_ctx_new(report_trouble, tuner->reporter);
    struct lb_rules *rules = lb_rules_new(ctx);
    enum lb_status status = rules ? LB_OK : LB_ERR_MEMORY;

    /* A bound that upsets setmaxnreg is no candidate. */
    if (status == LB_OK && job->round > 0)
        status = lb_ctx_set_warning(ctx, "error=setmaxnreg");
    for (size_t i = 0; status == LB_OK && i < tuner->kernel_count; i++) {
        const struct candidate *candidate = candidate_of(job, &tuner->kernels[i]);
        if (candidate)
            status = add_rules(rules, &tuner->kernels[i], candidate);
    }
    if (status == LB_OK)
        status = lb_process(rules, &input, &output, NULL, NULL);
    if (status > LB_ERR_FINDING && status != LB_ERR_IO)
        report(tuner->reporter, LB_ERROR, "io", tuner->input.name, "cannot write a variant: %s",
               lb_status_string(status));
    lb_rules_free(rules);
    lb_ctx_free(ctx);
    lseek(fd, 0, SEEK_SET);
    return status;
}

/* Spares ptxas the other kernels. False if the list does not fit; ptxas then compiles them all. */
static bool list_entries(const struct tuner *tuner, const struct job *job,
                         char list[LONGEST_ENTRY_LIST])
{
    size_t used = 0;

    for (size_t i = 0; i < tuner->kernel_count && used < LONGEST_ENTRY_LIST; i++)
        if (candidate_of(job, &tuner->kernels[i]))
            used += (size_t)snprintf(list + used, LONGEST_ENTRY_LIST - used, "%s%s",
                                     used > 0 ? "," : "--entry=", tuner->kernels[i].symbol);
    return used < LONGEST_ENTRY_LIST;
}

static bool start_ptxas(const struct tuner *tuner, struct job *job, int ptx)
{
    const char *fixed[] = {tuner->ptxas, "-v", "-arch",    tuner->arch,
                           "/dev/stdin", "-o", "/dev/fd/3"};
    const char **argv =
        (const char **)calloc(COUNT_OF(fixed) + tuner->ptxas_option_count + 2, sizeof *argv);
    char entries[LONGEST_ENTRY_LIST];
    size_t count = 0;

    if (!argv)
        return report_no_memory(tuner->reporter);
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        argv[count++] = fixed[i];
    for (size_t i = 0; i < tuner->ptxas_option_count; i++)
        argv[count++] = tuner->ptxas_options[i];
    argv[count] = list_entries(tuner, job, entries) ? entries : NULL;
    const int cubin = scratch_file(tuner->reporter);
    job->log = cubin >= 0 ? scratch_file(tuner->reporter) : -1;
    job->child = job->log >= 0
                     ? spawn_start(tuner->reporter, argv, (int[]){ptx, job->log, job->log, cubin})
                     : -1;
    close_if_open(cubin);
    free((void *)argv);
    return job->child > 0;
}

static size_t kernels_in(const struct tuner *tuner, const struct job *job)
{
    size_t count = 0;
    for (size_t i = 0; i < tuner->kernel_count; i++)
        count += candidate_of(job, &tuner->kernels[i]) != NULL;
    return count;
}

/* One bad candidate must not cost the other kernels theirs. False if the job has only one. */
static bool retry_singly(struct queue *queue, const struct job *job)
{
    const struct tuner *tuner = queue->tuner;

    if (kernels_in(tuner, job) == 1)
        return false;
    for (size_t i = 0; i < tuner->kernel_count; i++)
        if (candidate_of(job, &tuner->kernels[i]))
            queue->jobs[queue->count++] =
                (struct job){.round = job->round, .only = &tuner->kernels[i]};
    return true;
}

static bool start_job(struct queue *queue, struct job *job)
{
    const int ptx = scratch_file(queue->tuner->reporter);
    const enum lb_status status = ptx >= 0 ? write_variant(queue->tuner, job, ptx) : LB_ERR_IO;
    const bool ok =
        status == LB_ERR_FINDING || (status == LB_OK && start_ptxas(queue->tuner, job, ptx));

    if (status == LB_ERR_FINDING) {
        queue->finished++;
        retry_singly(queue, job);
    }
    close_if_open(ptx);
    return ok;
}

static bool finish_job(struct queue *queue, struct job *job, int status)
{
    struct tuner *tuner = queue->tuner;
    /* If the file assembles as it stands, an ordinary failure is the candidate's fault. */
    const bool fatal = status != 0 && (job->round == 0 || !WIFEXITED(status));
    bool ok = !fatal;

    if (status == 0)
        ok = tune_read_log(tuner, job->log, job->round, job->only);
    else if (fatal || !retry_singly(queue, job))
        spawn_report_failure(tuner->reporter, fatal ? LB_ERROR : LB_WARNING, tuner->input.name,
                             fatal ? tuner->ptxas : "a candidate is left out: ptxas", status,
                             job->log);
    close(job->log);
    job->child = 0;
    queue->finished++;
    return ok;
}

static bool wait_for_one(struct queue *queue)
{
    int status = 0;
    const pid_t child = spawn_wait(-1, &status);

    for (size_t i = 0; child > 0 && i < queue->started; i++)
        if (queue->jobs[i].child == child)
            return finish_job(queue, &queue->jobs[i], status);
    return child > 0 || report_errno(queue->tuner->reporter, queue->tuner->ptxas, "wait for it");
}

static bool run_queue(struct queue *queue)
{
    struct tuner *tuner = queue->tuner;
    bool ok = true;

    while (ok && queue->finished < queue->count) {
        report_progress(tuner->reporter, "running ptxas", queue->finished, queue->count);
        /* Round 0 goes alone, so that a file that does not assemble gets one error. */
        const size_t allowed = queue->finished == 0 ? 1 : tuner->jobs;
        if (queue->started < queue->count && queue->started - queue->finished < allowed)
            ok = start_job(queue, &queue->jobs[queue->started++]);
        else
            ok = wait_for_one(queue);
    }
    for (size_t i = 0; i < queue->started; i++)
        if (queue->jobs[i].child > 0 && kill(queue->jobs[i].child, SIGKILL) == 0)
            spawn_wait(queue->jobs[i].child, NULL);
    report_progress_clear(tuner->reporter);
    return ok;
}

bool tune_measure(struct tuner *tuner)
{
    struct queue queue = {.tuner = tuner};
    size_t singles = 0;

    for (size_t i = 0; i < tuner->kernel_count; i++) {
        queue.count = queue.count > tuner->kernels[i].round_count ? queue.count
                                                                  : tuner->kernels[i].round_count;
        singles += tuner->kernels[i].round_count;
    }
    queue.jobs = calloc(queue.count + singles + 1, sizeof *queue.jobs);
    struct job *const jobs = queue.jobs;
    if (!jobs)
        return report_no_memory(tuner->reporter);
    for (size_t round = 0; round < queue.count; round++)
        queue.jobs[round].round = round;
    bool ok = run_queue(&queue);
    free(jobs);
    for (size_t i = 0; ok && i < tuner->kernel_count; i++) {
        ok = tuner->kernels[i].candidates[0].measured.done;
        if (!ok)
            report(tuner->reporter, LB_ERROR, "tool", tuner->input.name,
                   "%s printed no register count for '%.200s'; is it really ptxas?", tuner->ptxas,
                   tuner->kernels[i].name);
    }
    return ok;
}
