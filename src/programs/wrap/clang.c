/* The driver is asked for its jobs. If none of them makes device code, the real compiler takes over
 * this process. Otherwise the jobs are run here, in order, and those that make device code are
 * split around the edit. Like the driver for HIP, the first failure ends the run. */
#include "programs/wrap/clang.h"

#include <stdlib.h>
#include <string.h>

#include "programs/cli/files.h"
#include "programs/cli/memory.h"
#include "programs/cli/spawn.h"
#include "programs/wrap/cache.h"
#include "programs/wrap/clang_arguments.h"
#include "programs/wrap/clang_device.h"
#include "programs/wrap/clang_job.h"
#include "programs/wrap/clang_plan.h"
#include "programs/wrap/entries.h"
#include "programs/wrap/stamp.h"

struct replay {
    struct stand_in *stand_in;
    struct plan plan;
    struct stamp stamp;
    struct clang_arguments arguments;
};

static bool makes_device_code(const struct plan *plan)
{
    return plan_has_job(plan, JOB_DEVICE_CODE) || plan_has_job(plan, JOB_DEVICE_ASSEMBLY) ||
           plan_has_job(plan, JOB_FOREIGN_CODE);
}

/* The first -cc1 job that has this word, or NULL. */
static const struct strings *find_compiler_job(const struct plan *plan, const char *word)
{
    for (size_t i = 0; i < plan->job_count; i++)
        if (job_is_compiler(&plan->jobs[i]) && has_string(plan->jobs[i].list, word))
            return &plan->jobs[i];
    return NULL;
}

static bool read_stamp(struct replay *replay, bool has_depfile)
{
    struct stand_in *stand_in = replay->stand_in;

    return stamp_read(&replay->stamp, &stand_in->settings,
                      has_depfile ? DEPFILE_OF_CLANG : NO_DEPFILE, stand_in->reporter);
}

/* Through -Xclang, a header comes after the user's own, of which a precompiled one must be first.
 */
static void add_job_option(struct strings *command, const char *option, const char *value)
{
    strings_add(command, "-Xclang");
    strings_take(command, string_printf("%s%s", option, value));
}

/* A cache makes its key from what -E prints. For anyone else, that stays as it is. */
static int become_compiler(struct replay *replay)
{
    struct stand_in *stand_in = replay->stand_in;
    const struct plan *plan = &replay->plan;
    const struct strings *key_job = cache_is_caller() ? find_compiler_job(plan, "-E") : NULL;
    const bool has_depfile =
        plan_has_job(plan, JOB_DEVICE_TEXT) && find_compiler_job(plan, "-dependency-file");
    struct strings command = {0};

    if ((key_job || has_depfile) && !read_stamp(replay, has_depfile))
        return EXIT_TROUBLE;
    strings_add(&command, stand_in->settings.real);
    if (key_job) {
        add_job_option(&command, "-include", replay->stamp.header);
        strings_add(&command, replay->stamp.definition);
        strings_take(&command, stamp_define_compiler(&stand_in->settings, key_job->list[0]));
    }
    for (size_t i = 0; has_depfile && i < replay->stamp.files.count; i++)
        add_job_option(&command, "-fdepfile-entry=", replay->stamp.files.list[i]);
    strings_add_all(&command, stand_in->argv + 1);
    const int status = strings_become(&command, stand_in->settings.real, stand_in->reporter);
    strings_free(&command);
    return status;
}

/* The compiler would find it empty, and run other jobs than those that it listed. Returns 0 to go
 * on, or else the status to exit with. */
static int check_can_ask_again(struct stand_in *stand_in)
{
    const char *pipe_file = clang_arguments_find_pipe(stand_in->argv);

    if (!pipe_file)
        return 0;
    return apply_refuse(&stand_in->applier, pipe_file + 1,
                        "this response file is a pipe, and must be read twice; "
                        "write it to a regular file");
}

static int hand_over(struct replay *replay)
{
    scratch_remove();
    const int status = check_can_ask_again(replay->stand_in);
    return status != 0 ? status : become_compiler(replay);
}

/* The driver would have seen the terminal, but it was writing to a file of ours. */
static bool should_add_colour(const struct replay *replay)
{
    return replay->stand_in->reporter->colour && !replay->arguments.refuses_colour;
}

/* Makes the job what the driver would run, if it knew of the rules and of our terminal. */
static void complete_job(const struct replay *replay, const struct strings *job,
                         struct strings *whole)
{
    char *program = spawn_find(job->list[0], NULL);

    strings_add(whole, program ? program : job->list[0]);
    free(program);
    if (!job_is_compiler(job)) {
        strings_add_all(whole, job->list + 1);
        return;
    }
    strings_add(whole, job->list[1]);
    if (should_add_colour(replay))
        strings_add(whole, "-fcolor-diagnostics");
    if (has_string(job->list, "-dependency-file"))
        for (char *const *file = replay->stamp.files.list; *file; file++)
            strings_take(whole, string_printf("-fdepfile-entry=%s", *file));
    strings_add_all(whole, job->list + 2);
}

/* Whether the job carries on from one that has applied the rules, as under -save-temps. */
static bool follows_edit(const struct plan *plan, size_t index)
{
    const char *input = job_input(&plan->jobs[index]);

    for (size_t i = 0; i < index; i++) {
        const char *output = job_output(&plan->jobs[i]);
        if (job_kind_of(&plan->jobs[i]) == JOB_DEVICE_CODE && output && strcmp(output, input) == 0)
            return true;
    }
    return false;
}

static int run_whole_job(struct replay *replay, size_t index, const struct strings *job)
{
    struct stand_in *stand_in = replay->stand_in;
    const enum job_kind kind = job_kind_of(job);

    if (replay->arguments.is_verbose)
        job_print(job);
    if (kind == JOB_DEVICE_CODE && !follows_edit(&replay->plan, index))
        return device_compile(stand_in, job);
    if (kind == JOB_DEVICE_ASSEMBLY && !follows_edit(&replay->plan, index))
        return device_assemble(stand_in, job);
    return job_run(job, OUR_STREAMS, stand_in->reporter);
}

static int run_job(struct replay *replay, size_t index)
{
    struct strings job = {0};
    int status = EXIT_TROUBLE;

    complete_job(replay, &replay->plan.jobs[index], &job);
    if (job.is_out_of_memory)
        report_no_memory(replay->stand_in->reporter);
    else
        status = run_whole_job(replay, index, &job);
    if (status != 0)
        remove_failed_output(job_output(&replay->plan.jobs[index]));
    strings_free(&job);
    return status;
}

static int refuse_driver_option(struct stand_in *stand_in, const char *option)
{
    char message[160];

    (void)snprintf(message, sizeof message,
                   "%s is not supported for device code, since it takes effect only when clang "
                   "runs the jobs itself",
                   option);
    return apply_refuse(&stand_in->applier, NULL, message);
}

/* Before anything is run or logged. Returns 0 to go on, or else the status to exit with. */
static int check_jobs(struct replay *replay)
{
    struct stand_in *stand_in = replay->stand_in;
    const char *log = stand_in->settings.log;

    for (size_t i = 0; log && i < replay->plan.job_count; i++) {
        const struct strings *job = &replay->plan.jobs[i];
        const char *output = job_output(job);
        if (output_path_hits(log, job_input(job)) || (output && output_path_hits(log, output))) {
            report(stand_in->reporter, LB_ERROR, "usage", NULL,
                   "the log '%s' is an input or output of this compile; name another file", log);
            return EXIT_TROUBLE;
        }
    }
    for (size_t i = 0; i < replay->plan.job_count; i++) {
        const struct strings *job = &replay->plan.jobs[i];
        if (job_kind_of(job) == JOB_FOREIGN_CODE)
            return apply_refuse(
                &stand_in->applier, job_input(job),
                "the rules reach only LLVM's code for AMDGPU and NVPTX, and this is compiled to "
                "another kind; name a processor such as gfx90a");
    }
    if (replay->arguments.driver_option)
        return refuse_driver_option(stand_in, replay->arguments.driver_option);
    return 0;
}

static int run_jobs(struct replay *replay)
{
    struct stand_in *stand_in = replay->stand_in;
    int status = check_jobs(replay);

    if (status != 0)
        return status;
    if (find_compiler_job(&replay->plan, "-dependency-file") && !read_stamp(replay, true))
        return EXIT_TROUBLE;
    if (!plan_write_driver_files(&replay->plan, stand_in->reporter))
        return EXIT_TROUBLE;
    for (size_t i = 0; status == 0 && i < replay->plan.job_count; i++)
        status = run_job(replay, i);
    return status;
}

/* `option` is for the driver; it may be NULL. */
static bool ask_for_plan(struct replay *replay, const char *option)
{
    struct stand_in *stand_in = replay->stand_in;
    struct strings arguments = {0};
    bool ok = false;

    if (option)
        strings_add(&arguments, option);
    strings_add_all(&arguments, stand_in->argv + 1);
    plan_free(&replay->plan);
    if (arguments.is_out_of_memory)
        report_no_memory(stand_in->reporter);
    else
        ok = plan_read(&replay->plan, stand_in->settings.real, arguments.list,
                       scratch_directory(stand_in->reporter), stand_in->reporter);
    strings_free(&arguments);
    return ok;
}

/* The real compiler takes over only when its jobs are known. After an error it does not, since the
 * error may come from the way that it was asked, and it would then compile without the rules. */
static int follow_plan(struct replay *replay)
{
    struct stand_in *stand_in = replay->stand_in;
    struct plan *plan = &replay->plan;

    if (!scratch_directory(stand_in->reporter) || !ask_for_plan(replay, NULL))
        return EXIT_TROUBLE;
    if (plan->status == 0 && !plan_is_understood(plan)) {
        report(stand_in->reporter, LB_ERROR, "tool", stand_in->settings.real,
               "cannot tell from its answer to -### whether this compiles GPU code");
        return EXIT_TROUBLE;
    }
    if (plan->status == 0 && !makes_device_code(plan))
        return hand_over(replay);
    if (plan->status == 0 && plan_lacks_driver_file(plan)) {
        const int status = check_can_ask_again(stand_in);
        if (status != 0)
            return status;
        if (!ask_for_plan(replay, DRIVER_FILE_OPTION))
            return EXIT_TROUBLE;
    }
    plan_show_messages(plan, replay->arguments.is_verbose);
    return plan->status != 0 ? plan->status : run_jobs(replay);
}

/* A job that someone runs by hand has no driver to ask, and its words may stand in any order. */
static int pass_on_lone_job(struct stand_in *stand_in)
{
    struct strings job = {0};

    strings_add_all(&job, stand_in->argv);
    bool may_make_code = job.is_out_of_memory;
    if (!may_make_code) {
        const enum job_kind kind = job_kind_of(&job);
        may_make_code = kind != JOB_OTHER && kind != JOB_DEVICE_TEXT;
    }
    strings_free(&job);
    for (char *const *word = stand_in->argv + 1; *word; word++)
        if ((*word)[0] == '@' || slice_starts(slice_of(*word), "-triple="))
            may_make_code = true;
    if (may_make_code)
        return apply_refuse(
            &stand_in->applier, NULL,
            "the rules cannot reach a -cc1 job that is run by hand; call the driver");
    return become_with_arguments(stand_in->settings.real, stand_in->argv, stand_in->reporter);
}

int wrap_clang(struct stand_in *stand_in)
{
    const char *taken_for_compiler = getenv(GUARD_VARIABLE);
    struct replay replay = {.stand_in = stand_in,
                            .arguments = clang_arguments_read(stand_in->argv)};

    if (taken_for_compiler) {
        report(stand_in->reporter, LB_ERROR, "tool", taken_for_compiler,
               "this was taken for the real compiler, but it leads back to a stand-in; give "
               "--compiler the program itself");
        return EXIT_TROUBLE;
    }
    if (replay.arguments.is_lone_job)
        return pass_on_lone_job(stand_in);
    if (!stand_in->argv[1] || replay.arguments.is_dry_run)
        return become_with_arguments(stand_in->settings.real, stand_in->argv, stand_in->reporter);
    const int status = follow_plan(&replay);
    stamp_free(&replay.stamp);
    plan_free(&replay.plan);
    return status;
}
