/* Stands in for nvcc, only to add the stamp, and for fatbinary; and tells nvcc's steps apart. */
#include "programs/wrap/nvcc.h"

#include <unistd.h>

/* An nvcc.profile without CICC_PATH puts cicc's directory on PATH. */
const char *nvcc_find_cicc(const char *path, const char *cicc_path)
{
    return kept(spawn_find_in(cicc_path ? cicc_path : path, "cicc", NULL));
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
static void add_include(struct words *command, const char *header)
{
    if (strchr(header, '\'')) {
        words_add(command, "-Xcompiler");
        words_printf(command, "-include,\"%s\"", header);
    } else {
        words_add(command, "-include");
        words_printf(command, strchr(header, ',') ? "\"%s\"" : "%s", header);
    }
}

static bool writes_depfile(const char *const *argv)
{
    const char *const *options = WORDS(
        "-M", "-MM", "-MD", "-MMD", "--generate-dependencies", "--generate-nonsystem-dependencies",
        "--generate-dependencies-with-compile", "--generate-nonsystem-dependencies-with-compile");

    /* sccache runs the steps of a dry run in another directory, and asks for the file apart. */
    if (has_word(argv, "--dryrun"))
        return false;
    for (argv++; *argv; argv++)
        if (has_word(options, *argv))
            return true;
    return false;
}

/* The steps write the log, but see only nvcc's temporary files, and not those of its user. */
static bool check_log(const struct stand_in *stand_in)
{
    for (const char *const *word = stand_in->argv + 1; *word; word++) {
        const char *option = starts_with_any(slice_of(*word), WORDS("-o=", "--output-file="));
        const char *path = *word + (option ? strlen(option) : 0);
        if (path[0] != '-' && !check_log_is_not(stand_in, path))
            return false;
    }
    return true;
}

int stand_in_for_nvcc(struct stand_in *stand_in)
{
    const char *const *argv = stand_in->argv;
    const char *toolkit = stand_in->settings.toolkit;
    struct words command = {0};
    struct stamp stamp;
    int status = EXIT_TROUBLE;

    if (!check_log(stand_in))
        return EXIT_TROUBLE;
    if (would_shell_expand(toolkit)) {
        report(stand_in->reporter, LB_ERROR, "usage", toolkit,
               "nvcc would give the $ or ` in this path to a shell; make the toolkit elsewhere");
        return EXIT_TROUBLE;
    }
    if (has_word(argv, "--dont-use-profile") || has_word(argv, "-noprof"))
        return refuse(stand_in, NULL,
                      "under --dont-use-profile nvcc does not look for its steps in the toolkit, "
                      "so the rules would be lost; drop that option");
    if (stamp_make(&stamp, &stand_in->settings, writes_depfile(argv) ? DEPFILE_OF_NVCC : NO_DEPFILE,
                   stand_in->reporter)) {
        /* nvcc finds its toolkit from this word, and names CUDA's headers by it. */
        words_printf(&command, "%s/bin/nvcc", stamp.toolkit);
        add_include(&command, stamp.header);
        words_add(&command, stamp.definition);
        words_add_all(&command, argv + 1);
        status = spawn_become(stand_in->reporter, path_in(toolkit, "bin/" REAL_NVCC), command.list);
    }
    words_free(&command);
    words_free(&stamp.files);
    return status;
}

/* nvcc names each PTX to embed in one word, as `nvcc --dryrun` shows:
 *     --image3=kind=ptx,sm=90,file=k.ptx
 *     --image=profile=compute_90,file=k.ptx     (older versions)
 * Returns the end of `word`, or NULL if that names no PTX. */
static const char *embedded_ptx_in(const char *word)
{
    static const char key[] = ",file=";
    const char *file = strstr(word, key);

    if (!starts_with_any(slice_of(word), WORDS("--image3=kind=ptx,", "--image=profile=compute_")))
        return NULL;
    return file ? file + strlen(key) : NULL;
}

/* cicc's output has the bounds already. But a .ptx source of the user's must be embedded with the
 * bounds that its cubins have, so it is replaced with an edited copy. */
static int stand_in_for_fatbinary(struct stand_in *stand_in, const char *fatbinary)
{
    struct words command = {0};
    int status = 0;

    words_add(&command, fatbinary);
    for (const char *const *word = stand_in->argv + 1; status == 0 && *word; word++) {
        const char *path = embedded_ptx_in(*word);
        if (!path || access(path, F_OK) != 0) {
            words_add(&command, *word);
            continue;
        }
        const char *copy = scratch_name(stand_in->reporter, path);
        struct pass pass = {.path = path, .output = copy, .vendor = LB_NVIDIA, .is_repeat = true};
        status = copy ? pass_run(stand_in, &pass) : EXIT_TROUBLE;
        words_printf(&command, "%.*s%s", (int)(path - *word), *word, pass.edits > 0 ? copy : path);
    }
    if (status == 0)
        status = spawn_run(stand_in->reporter, command.list, NULL);
    words_free(&command);
    return status;
}

int stand_in_for_step(struct stand_in *stand_in)
{
    const char *name = path_last_name(stand_in->argv[0]);
    const bool is_cicc = strcmp(name, "cicc") == 0;

    if (!is_cicc && strcmp(name, "fatbinary") != 0)
        return stand_in_for_ptxas(stand_in);
    const char *real = setting_value(stand_in->settings.toolkit, name);
    if (real)
        return is_cicc ? stand_in_for_cicc(stand_in, real) : stand_in_for_fatbinary(stand_in, real);
    report(stand_in->reporter, LB_ERROR, "tool", stand_in->self,
           "the wrapper stands in for %s only in a toolkit from --make-toolkit", name);
    return EXIT_TROUBLE;
}
