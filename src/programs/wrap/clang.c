/* Stands in for clang or hipcc. The driver is asked for its jobs. If none of them makes device
 * code, the real compiler takes over this process. Otherwise the jobs are run here, in order, and
 * those that make device code are split around the edit. Like the driver for HIP, the first failure
 * ends the run. */
#include "programs/wrap/clang.h"

#include <stdlib.h>

/* Keeps libiberty.h from declaring its own basename. */
#define HAVE_DECL_BASENAME 1
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/libiberty.h>
#else
#include <libiberty.h>
#endif

struct compile {
    struct stand_in *stand_in;
    /* The few things that the command line means, and that the list of jobs does not show. */
    bool is_lone_job; /* -cc1 or -cc1as: the driver has no part */
    bool is_dry_run, is_verbose, refuses_colour;
    const char *driver_option; /* one that works only if the driver runs the jobs, or NULL */

    struct plan plan;
    struct stamp stamp;
};

/* ---- The command line ---- */

/* The word after such an option is for another program. */
static bool forwards_next_word(const char *word)
{
    return has_word(WORDS("-Xlinker", "-Xassembler", "-Xcuda-ptxas", "-Xcuda-fatbinary", "-mllvm"),
                    word) ||
           slice_starts(slice_of(word), "-Xoffload-");
}

static void read_word(struct compile *compile, const char *word)
{
    /* The driver itself writes the files of the first three, and changes directory for the last. */
    static const char *const driver_options[] = {"-MJ", "-gen-cdb-fragment-path",
                                                 "-fproc-stat-report", "-working-directory", NULL};

    if (has_word(WORDS("-###", "-fdriver-only"), word))
        compile->is_dry_run = true;
    if (has_word(
            WORDS("-fno-color-diagnostics", "-fno-diagnostics-color", "-fdiagnostics-color=never"),
            word))
        compile->refuses_colour = true;
    if (strcmp(word, "-v") == 0)
        compile->is_verbose = true;
    if (!compile->driver_option)
        compile->driver_option = starts_with_any(slice_of(word), driver_options);
}

/* Response files are looked into. */
static void read_command_line(struct compile *compile)
{
    char **const argv = (char **)compile->stand_in->argv;
    char **words = argv;
    int count = countargv(argv);

    /* It writes only to a copy, which it makes at the first response file. It skips a pipe. */
    expandargv(&count, &words);
    compile->is_lone_job = count > 1 && slice_starts(slice_of(words[1]), "-cc1");
    for (int i = 1; i < count; i++) {
        if (forwards_next_word(words[i]))
            i++;
        else
            read_word(compile, words[i]);
    }
    if (words != argv)
        freeargv(words);
}

/* The compiler would find a pipe empty, and run other jobs than those that it listed. */
static int check_can_ask_again(struct stand_in *stand_in)
{
    struct stat status;

    for (const char *const *word = stand_in->argv + 1; *word; word++)
        if ((*word)[0] == '@' && stat(*word + 1, &status) == 0 && S_ISFIFO(status.st_mode))
            return refuse(stand_in, *word + 1,
                          "this response file is a pipe, and must be read twice; write it to a "
                          "regular file");
    return 0;
}

/* ---- With no device code to make ---- */

/* The first -cc1 job that has this word, or NULL. */
static const char *const *find_compiler_job(const struct plan *plan, const char *word)
{
    for (size_t i = 0; i < plan->job_count; i++)
        if (job_is_compiler(plan->jobs[i].list) && has_word(plan->jobs[i].list, word))
            return plan->jobs[i].list;
    return NULL;
}

static bool make_stamp(struct compile *compile, enum depfile_writer writer)
{
    return stamp_make(&compile->stamp, &compile->stand_in->settings, writer,
                      compile->stand_in->reporter);
}

/* A cache makes its key from what -E prints. For anyone else, that stays as it is. */
static int become_compiler(struct compile *compile)
{
    struct stand_in *stand_in = compile->stand_in;
    const struct plan *plan = &compile->plan;
    const struct stamp *stamp = &compile->stamp;
    const char *const *key_job = cache_is_caller() ? find_compiler_job(plan, "-E") : NULL;
    const bool has_depfile =
        plan_has_job(plan, JOB_DEVICE_TEXT) && find_compiler_job(plan, "-dependency-file");
    struct words command = {0};

    scratch_remove();
    int status = check_can_ask_again(stand_in);
    if (status != 0)
        return status;
    if ((key_job || has_depfile) &&
        !make_stamp(compile, has_depfile ? DEPFILE_OF_CLANG : NO_DEPFILE))
        return EXIT_TROUBLE;
    words_add(&command, stand_in->settings.real);
    if (key_job) {
        /* So the header comes after the user's own, of which a precompiled one must be first. */
        words_add(&command, "-Xclang");
        words_printf(&command, "-include%s", stamp->header);
        words_add(&command, stamp->definition);
        words_add(&command, stamp_define_compiler(&stand_in->settings, key_job[0]));
    }
    for (size_t i = 0; has_depfile && i < stamp->files.count; i++) {
        words_add(&command, "-Xclang");
        words_printf(&command, "-fdepfile-entry=%s", stamp->files.list[i]);
    }
    words_add_all(&command, stand_in->argv + 1);
    status = spawn_become(stand_in->reporter, stand_in->settings.real, command.list);
    words_free(&command);
    return status;
}

/* A job that someone runs by hand has no driver to ask, and its words may stand in any order. */
static int pass_on_lone_job(struct stand_in *stand_in)
{
    const enum job_kind kind = job_kind_of(stand_in->argv);
    bool may_make_code = kind != JOB_OTHER && kind != JOB_DEVICE_TEXT;

    for (const char *const *word = stand_in->argv + 1; *word; word++)
        if (starts_with_any(slice_of(*word), WORDS("@", "-triple=")))
            may_make_code = true;
    if (may_make_code)
        return refuse(stand_in, NULL,
                      "the rules cannot reach a -cc1 job that is run by hand; call the driver");
    return become_unchanged(stand_in, stand_in->settings.real);
}

/* ---- Running the jobs ---- */

/* Makes the job what the driver would run, if it knew of the rules and of our terminal. */
static struct words complete_job(const struct compile *compile, const char *const *job)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a job has at least one word. */
    const char *program = kept(spawn_find(job[0], NULL));
    const char *const *rest = job + 1;
    struct words whole = {0};

    words_add(&whole, program ? program : job[0]);
    if (job_is_compiler(job)) {
        words_add(&whole, *rest++);
        /* The driver would have seen the terminal, but it was writing to a file of ours. */
        if (compile->stand_in->reporter->colour && !compile->refuses_colour)
            words_add(&whole, "-fcolor-diagnostics");
        if (has_word(job, "-dependency-file"))
            for (size_t i = 0; i < compile->stamp.files.count; i++)
                words_printf(&whole, "-fdepfile-entry=%s", compile->stamp.files.list[i]);
    }
    words_add_all(&whole, rest);
    return whole;
}

/* Under -save-temps a job carries on from others. Returns the first of that chain, as far back as
 * they are of this kind; or else the job itself. */
static const char *const *first_in_chain(const struct plan *plan, size_t index, enum job_kind kind)
{
    const char *const *first = plan->jobs[index].list;

    while (index-- > 0) {
        const char *const *job = plan->jobs[index].list;
        const char *output = job_output(job);
        if (job_kind_of(job) == kind && output && strcmp(output, job_input(first)) == 0)
            first = job;
    }
    return first;
}

static int run_job(struct compile *compile, size_t index)
{
    struct stand_in *stand_in = compile->stand_in;
    struct words job = complete_job(compile, compile->plan.jobs[index].list);
    const char *const *edited = first_in_chain(&compile->plan, index, JOB_DEVICE_CODE);
    const bool follows_edit = edited != compile->plan.jobs[index].list;
    const enum job_kind kind = follows_edit ? JOB_OTHER : job_kind_of(job.list);
    int status = 0;

    if (compile->is_verbose)
        job_print(job.list);
    if (kind == JOB_DEVICE_CODE)
        status = device_compile(stand_in, job.list,
                                job_input(first_in_chain(&compile->plan, index, JOB_DEVICE_TEXT)));
    else if (kind == JOB_DEVICE_ASSEMBLY)
        status = device_assemble(stand_in, job.list);
    else if (follows_edit && job_is_ptxas(job.list))
        status = keep_assembly(stand_in, job_output(edited), job.list[0], job.list + 1);
    if (status == 0 && kind != JOB_DEVICE_CODE && kind != JOB_DEVICE_ASSEMBLY)
        status = job_run(stand_in->reporter, job.list, NULL);
    if (status != 0)
        remove_failed_output(job_output(job.list));
    words_free(&job);
    return status;
}

/* Before anything is run or logged. */
static int check_jobs(const struct compile *compile)
{
    struct stand_in *stand_in = compile->stand_in;
    const struct plan *plan = &compile->plan;

    for (size_t i = 0; i < plan->job_count; i++)
        if (!check_log_is_not(stand_in, job_input(plan->jobs[i].list)) ||
            !check_log_is_not(stand_in, job_output(plan->jobs[i].list)))
            return EXIT_TROUBLE;
    for (size_t i = 0; i < plan->job_count; i++)
        if (job_kind_of(plan->jobs[i].list) == JOB_FOREIGN_CODE)
            return refuse(stand_in, job_input(plan->jobs[i].list),
                          "the rules reach only LLVM's code for AMDGPU and NVPTX, and this is "
                          "compiled to another kind; name a processor such as gfx90a");
    if (compile->driver_option)
        return refuse(stand_in, NULL,
                      kept(string_printf("%s is not supported for device code, since it takes "
                                         "effect only when clang runs the jobs itself",
                                         compile->driver_option)));
    return 0;
}

static int run_jobs(struct compile *compile)
{
    int status = check_jobs(compile);

    if (status != 0)
        return status;
    if (find_compiler_job(&compile->plan, "-dependency-file") &&
        !make_stamp(compile, DEPFILE_OF_CLANG))
        return EXIT_TROUBLE;
    if (!plan_write_driver_file(&compile->plan, compile->stand_in->reporter))
        return EXIT_TROUBLE;
    for (size_t i = 0; status == 0 && i < compile->plan.job_count; i++)
        status = run_job(compile, i);
    return status;
}

/* The real compiler takes over only when its jobs are known. After an error it does not, since the
 * error may come from the way that it was asked, and it would then compile without the rules. */
static int follow_plan(struct compile *compile)
{
    struct stand_in *stand_in = compile->stand_in;
    const char *compiler = stand_in->settings.real;
    struct plan *plan = &compile->plan;

    if (!plan_read(plan, compiler, NULL, stand_in->argv + 1, stand_in->reporter))
        return EXIT_TROUBLE;
    if (plan->status == 0 && !plan_is_understood(plan)) {
        report(stand_in->reporter, LB_ERROR, "tool", compiler,
               "cannot tell from its answer to -### whether this compiles GPU code");
        return EXIT_TROUBLE;
    }
    if (plan->status == 0 && !plan_has_job(plan, JOB_DEVICE_CODE) &&
        !plan_has_job(plan, JOB_DEVICE_ASSEMBLY) && !plan_has_job(plan, JOB_FOREIGN_CODE))
        return become_compiler(compile);
    if (plan->status == 0 && plan_lacks_driver_file(plan)) {
        const int status = check_can_ask_again(stand_in);
        if (status != 0)
            return status;
        plan_free(plan);
        if (!plan_read(plan, compiler, DRIVER_FILE_OPTION, stand_in->argv + 1, stand_in->reporter))
            return EXIT_TROUBLE;
    }
    plan_show_messages(plan, compile->is_verbose);
    return plan->status != 0 ? plan->status : run_jobs(compile);
}

int stand_in_for_clang(struct stand_in *stand_in)
{
    const char *taken_for_compiler = getenv(GUARD_VARIABLE);
    struct compile compile = {.stand_in = stand_in};

    if (taken_for_compiler) {
        report(stand_in->reporter, LB_ERROR, "tool", taken_for_compiler,
               "this was taken for the real compiler, but it leads back to a stand-in; give "
               "--compiler the program itself");
        return EXIT_TROUBLE;
    }
    read_command_line(&compile);
    if (compile.is_lone_job)
        return pass_on_lone_job(stand_in);
    if (!stand_in->argv[1] || compile.is_dry_run)
        return become_unchanged(stand_in, stand_in->settings.real);
    const int status = follow_plan(&compile);
    words_free(&compile.stamp.files);
    plan_free(&compile.plan);
    return status;
}
