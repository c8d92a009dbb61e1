/* Runs ptxas for the library, which assembles a fatbin's cubins again. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "programs/cli/files.h"
#include "programs/cli/ptxas_options.h"
#include "programs/cli/spawn.h"
#include "programs/cli/tools.h"

enum { PTX_FILE, MESSAGES_FILE, CUBIN_FILE, FILE_COUNT };

/* From "Cuda compilation tools, release 13.0, V13.0.88". 0 if it is not there. */
static unsigned release_in(struct slice banner)
{
    struct slice rest = lbi_text_after(banner, "release ");
    struct slice digits;
    uint64_t major = 0;
    uint64_t minor = 0;

    if (!lbi_text_next_item(&rest, '.', &digits) || !lbi_text_digits(digits, 10, &major) ||
        !lbi_text_next_item(&rest, ',', &digits) || !lbi_text_digits(digits, 10, &minor) ||
        major > 99 || minor > 9)
        return 0;
    return (unsigned)(major * 10 + minor);
}

static bool learn_release(struct tools *tools, const char *ptxas, int input)
{
    struct captured banner;

    if (tools->knows_ptxas_release)
        return true;
    tools->knows_ptxas_release =
        spawn_capture(tools->reporter, WORDS(ptxas, "--version"), input, &banner);
    tools->ptxas_release = release_in(buf_slice(&banner.output));
    captured_free(&banner);
    return tools->knows_ptxas_release;
}

static char *fail_for_system(struct lb_tool_job *job, int error)
{
    job->error = error != 0 ? error : EIO;
    return string_copy(strerror(job->error));
}

static char *describe_failure(int status, int messages_file)
{
    struct buf messages = new_buf();

    (void)read_fully(messages_file, &messages);
    char *how = spawn_describe_failure(status, buf_slice(&messages));
    char *failure = string_printf("ptxas %s", how);
    free(how);
    lbi_buf_free(&messages);
    return failure;
}

static char *run_with_files(struct tools *tools, struct lb_tool_job *job, const char *const *argv,
                            const int files[FILE_COUNT])
{
    const int error = write_fully(files[PTX_FILE], &job->input, 1);
    int status = 0;

    if (error != 0 || lseek(files[PTX_FILE], 0, SEEK_SET) != 0)
        return fail_for_system(job, error != 0 ? error : errno);
    const pid_t child = spawn_start(
        tools->reporter, argv,
        (int[]){files[PTX_FILE], files[MESSAGES_FILE], files[MESSAGES_FILE], files[CUBIN_FILE]});
    if (child < 0 || spawn_wait(child, &status) < 0 ||
        !learn_release(tools, argv[0], files[PTX_FILE]))
        return fail_for_system(job, errno);
    job->release = tools->ptxas_release;
    if (status != 0)
        return describe_failure(status, files[MESSAGES_FILE]);
    if (!read_fully(files[CUBIN_FILE], &tools->output))
        return fail_for_system(job, errno);
    return NULL;
}

/* The files have no names, so none is left behind, and none gets into the cubin under -G. */
static char *run_ptxas(struct tools *tools, struct lb_tool_job *job, const char *const *argv)
{
    int files[FILE_COUNT];
    size_t opened = 0;

    while (opened < FILE_COUNT && (files[opened] = scratch_file(tools->reporter)) >= 0)
        opened++;
    char *failure = opened == FILE_COUNT ? run_with_files(tools, job, argv, files)
                                         : fail_for_system(job, errno);
    while (opened > 0)
        close(files[--opened]);
    return failure;
}

static char *find_and_run(struct tools *tools, struct lb_tool_job *job,
                          const char *const *stored_options)
{
    char *ptxas = spawn_find(tools->ptxas ? tools->ptxas : "ptxas", NULL);
    struct words argv = {0};

    job->is_missing = !ptxas;
    if (!ptxas)
        return tools->ptxas ? string_printf("there is no program '%s'", tools->ptxas)
                            : string_copy("there is no ptxas on PATH");
    words_take(&argv, ptxas);
    words_add_all(&argv, WORDS("-arch", job->arch, "-m64", "/dev/stdin", "-o", "/dev/fd/3"));
    words_add_all(&argv, stored_options);
    char *failure = run_ptxas(tools, job, argv.list);
    words_free(&argv);
    return failure;
}

char *tools_run_ptxas(struct tools *tools, struct lb_tool_job *job)
{
    char *stored = string_of(slice_make(job->options.data, job->options.length));
    struct words safe = {0};
    struct words unknown = {0};
    char *failure = NULL;

    ptxas_sort_stored_options(stored, &safe, &unknown);
    if (unknown.count > 0)
        failure = string_printf("its PTX is stored with the option '%.200s' for ptxas, which is "
                                "not known to be safe to run",
                                unknown.list[0]);
    else
        failure = find_and_run(tools, job, safe.list);
    words_free(&safe);
    words_free(&unknown);
    free(stored);
    return failure;
}
