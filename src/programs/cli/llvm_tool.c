/* Runs llvm-dis and llvm-as for the library, which reads and edits bitcode as text. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "programs/cli/files.h"
#include "programs/cli/llvm.h"
#include "programs/cli/spawn.h"
#include "programs/cli/tools.h"

enum { NEWEST_LLVM = 40, OLDEST_LLVM = 10 };

static char *find_newest_disassembler(void)
{
    char *path = NULL;

    for (int version = NEWEST_LLVM; !path && version >= OLDEST_LLVM; version--) {
        char name[32];
        (void)snprintf(name, sizeof name, "llvm-dis-%d", version);
        path = spawn_find(name, NULL);
    }
    return path ? path : spawn_find("llvm-dis", NULL);
}

/* The llvm-as that is named as this llvm-dis is, and lies beside it; or NULL. */
static char *find_partner(const char *disassembler)
{
    const char *name = strstr(path_last_name(disassembler), "llvm-dis");

    if (!name)
        return NULL;
    char *wanted = string_printf("%.*sllvm-as%s", (int)(name - disassembler), disassembler,
                                 name + strlen("llvm-dis"));
    char *path = spawn_find(wanted, NULL);
    free(wanted);
    return path;
}

static const char *job_name(const struct lb_tool_job *job)
{
    return job->tool == LB_LLVM_AS ? "llvm-as" : "llvm-dis";
}

/* Sets *path to a new string, or else returns the failure. */
static char *find_program(const struct tools *tools, struct lb_tool_job *job, char **path)
{
    const char *chosen = getenv("LLVM_DIS");

    if (chosen && chosen[0]) {
        *path = job->tool == LB_LLVM_AS ? find_partner(chosen) : spawn_find(chosen, NULL);
        if (*path)
            return NULL;
        if (job->tool == LB_LLVM_DIS)
            return string_printf("LLVM_DIS names '%s', which cannot be run: %s", chosen,
                                 strerror(errno));
    }
    const char *found = NULL;
    if (!llvm_find(tools->reporter, job_name(job), job->llvm_release, tools->clang, &found))
        return string_printf("%s could not be run", job_name(job));
    *path = found ? string_copy(found) : NULL;
    if (!*path && tools->takes_later_llvm)
        *path = find_newest_disassembler();
    if (*path)
        return NULL;
    job->is_missing = true;
    if (job->llvm_version == 0)
        return string_printf("it needs the %s of the LLVM that wrote it, and does not name that "
                             "version; name its llvm-dis in LLVM_DIS",
                             job_name(job));
    return string_printf("it needs %s of LLVM %u, which wrote it; put %s-%u on PATH, or name that "
                         "version's llvm-dis in LLVM_DIS",
                         job_name(job), job->llvm_version, job_name(job), job->llvm_version);
}

static char *convert(struct tools *tools, const struct lb_tool_job *job, const char *const *argv)
{
    const int input = scratch_file(tools->reporter);
    struct captured run = {0};
    char *failure = NULL;

    if (input < 0)
        return string_printf("%s could not be run", argv[0]);
    const int error = write_fully(input, &job->input, 1);
    if (error != 0) {
        failure = string_printf("cannot write a temporary file: %s", strerror(error));
    } else if (lseek(input, 0, SEEK_SET) != 0 ||
               !spawn_capture(tools->reporter, argv, input, &run)) {
        failure = string_printf("%s could not be run", argv[0]);
    } else if (run.status != 0) {
        char *how = spawn_describe_failure(run.status, buf_slice(&run.errors));
        failure = string_printf("%s %s", argv[0], how);
        free(how);
    } else if ((job->llvm_flags & LB_LLVM_EXACT) &&
               lbi_text_contains(buf_slice(&run.errors), "warning: ")) {
        /* Both tools drop debug information that they find invalid, and only warn of it. */
        const struct slice errors = buf_slice(&run.errors);
        const struct slice warning = slice_from(errors, lbi_text_search(errors, 0, "warning: "));
        failure = string_printf("%s would lose a part of it: %.*s", argv[0],
                                SLICE_ARGS(slice_head(warning, slice_find(warning, 0, '\n'))));
    } else {
        lbi_buf_append_slice(&tools->output, buf_slice(&run.output));
    }
    captured_free(&run);
    close(input);
    return failure;
}

/* clang comes without llvm-dis in many packages, but can write the text itself. It would only warn
 * of bitcode for another target. If it fails, the job's own failure says best what to install. */
static bool disassemble_with_clang(struct tools *tools, const struct lb_tool_job *job)
{
    const char *clang = tools->clang;

    if (!clang && !llvm_find(tools->reporter, "clang", job->llvm_release, NULL, &clang))
        return false;
    char *path = spawn_find(clang ? clang : "clang", NULL);
    if (!path)
        return false;
    char *failure = convert(tools, job,
                            WORDS(path, "--target=amdgcn-amd-amdhsa", "-Werror=override-module",
                                  "-nogpulib", "-S", "-emit-llvm", "-Xclang",
                                  "-disable-llvm-passes", "-x", "ir", "-", "-o", "-"));
    const bool ok = !failure;
    free(failure);
    free(path);
    return ok;
}

char *tools_run_llvm(struct tools *tools, struct lb_tool_job *job)
{
    struct words argv = {0};
    char *path = NULL;
    char *failure = find_program(tools, job, &path);

    if (job->is_missing && tools->takes_clang && disassemble_with_clang(tools, job)) {
        job->is_missing = false;
        free(failure);
        return NULL;
    }
    if (failure)
        return failure;
    words_take(&argv, path);
    words_add_all(&argv, WORDS("-", "-o", "-"));
    /* llvm-as keeps the order by default. */
    if (job->tool == LB_LLVM_DIS && (job->llvm_flags & LB_LLVM_EXACT))
        words_add(&argv, "--preserve-ll-uselistorder");
    if (job->tool == LB_LLVM_AS && (job->llvm_flags & LB_LLVM_HASH))
        words_add(&argv, "--module-hash");
    failure = convert(tools, job, argv.list);
    words_free(&argv);
    return failure;
}
