#include "programs/wrap/nvcc.h"

#include <stdlib.h>
#include <string.h>

#include "programs/cli/files.h"
#include "programs/cli/memory.h"
#include "programs/cli/spawn.h"
#include "programs/wrap/stamp.h"

/* An nvcc.profile without CICC_PATH puts cicc's directory on PATH. */
char *nvcc_find_cicc(struct nvcc_paths paths)
{
    return spawn_find_in(paths.cicc_path ? paths.cicc_path : paths.path, "cicc", NULL);
}

/* A variable of our own would not do: sccache runs nvcc's steps itself, with nvcc's variables. */
bool nvcc_is_caller(void)
{
    return getenv("_NVVM_BRANCH_") != NULL;
}

/* Takes over `program`, which may be NULL. */
static bool is_wrapper(char *program, const char *self)
{
    const bool is_ours = program && paths_reach_same_file(program, self);

    free(program);
    return is_ours;
}

bool nvcc_runs_our_cicc(const char *self)
{
    return is_wrapper(nvcc_find_cicc((struct nvcc_paths){getenv("PATH"), getenv("CICC_PATH")}),
                      self);
}

bool nvcc_runs_our_fatbinary(const char *self)
{
    return is_wrapper(spawn_find("fatbinary", NULL), self);
}

/* nvcc writes its own directory into shell commands, between double quotes. */
static bool would_shell_expand(const char *path)
{
    for (const char *at = strchr(path, '$'); at; at = strchr(at + 1, '$'))
        if (at[1] != '/' && at[1] != '\0')
            return true;
    return strchr(path, '`') != NULL;
}

/* The value of either option is a list, in which quotes keep a comma. In that of -include, nvcc
 * puts a backslash before an apostrophe, and the host compiler then cannot find the file. */
static void add_include(struct strings *command, const char *header)
{
    if (strchr(header, '\'')) {
        strings_add(command, "-Xcompiler");
        strings_take(command, string_printf("-include,\"%s\"", header));
        return;
    }
    strings_add(command, "-include");
    strings_take(command, strchr(header, ',') ? string_printf("\"%s\"", header) : strdup(header));
}

static bool writes_depfile(char *const *argv)
{
    static const char *const options[] = {"-M",
                                          "-MM",
                                          "-MD",
                                          "-MMD",
                                          "--generate-dependencies",
                                          "--generate-nonsystem-dependencies",
                                          "--generate-dependencies-with-compile",
                                          "--generate-nonsystem-dependencies-with-compile",
                                          NULL};

    /* sccache runs the steps of a dry run in another directory, and asks for the file apart. */
    if (has_string(argv, "--dryrun"))
        return false;
    for (char *const *word = argv + 1; *word; word++)
        if (is_among(*word, options))
            return true;
    return false;
}

static int become_nvcc(struct stand_in *stand_in, const struct stamp *stamp, const char *real)
{
    struct strings command = {0};

    /* nvcc finds its toolkit from this word, and names CUDA's headers by it. */
    strings_take(&command, string_printf("%s/bin/nvcc", stamp->toolkit));
    add_include(&command, stamp->header);
    strings_add(&command, stamp->definition);
    strings_add_all(&command, stand_in->argv + 1);
    const int status = strings_become(&command, real, stand_in->reporter);
    strings_free(&command);
    return status;
}

int wrap_nvcc(struct stand_in *stand_in)
{
    char *const *argv = stand_in->argv;
    const enum depfile_writer writer = writes_depfile(argv) ? DEPFILE_OF_NVCC : NO_DEPFILE;
    char *real = string_printf("%s/bin/" REAL_NVCC, stand_in->settings.toolkit);
    struct stamp stamp = {0};
    int status = EXIT_TROUBLE;

    if (!real)
        report_no_memory(stand_in->reporter);
    else if (would_shell_expand(stand_in->settings.toolkit))
        report(stand_in->reporter, LB_ERROR, "usage", stand_in->settings.toolkit,
               "nvcc would give the $ or ` in this path to a shell; make the toolkit elsewhere");
    else if (has_string(argv, "--dont-use-profile") || has_string(argv, "-noprof"))
        status = apply_refuse(&stand_in->applier, NULL,
                              "under --dont-use-profile nvcc does not look for its steps in the "
                              "toolkit, so the rules would be lost; drop that option");
    else if (stamp_read(&stamp, &stand_in->settings, writer, stand_in->reporter))
        status = become_nvcc(stand_in, &stamp, real);
    stamp_free(&stamp);
    free(real);
    return status;
}
