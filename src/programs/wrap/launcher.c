/* The launcher makes a toolkit for its settings on first use, in the user's state directory, and
 * then runs that toolkit's compiler. So all that holds for toolkits holds for it too.
 *
 * The toolkit must outlast the compile, since dependency files name what is in it. Its name is a
 * hash of all that it is made from, so it never changes under a build that is using it. */
#include "programs/wrap/launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/table.h"
#include "programs/cli/state.h"

/* A setting that leads to the stand-in. It is made last, so a toolkit that has it is whole. */
static const char ready_link[] = "stand-in";

struct launcher {
    struct toolkit_request *request;
    struct reporter *reporter;
    struct words cache; /* its program and its settings; may be empty */
    const char *const *arguments;
};

/* ---- The command ---- */

/* A cache is given the stand-in, for it must see the stamp. It stands before the compiler, with any
 * KEY=VALUE of ccache's; or else the compiler is a link to it, as in /usr/lib/ccache. */
static bool read_command(struct launcher *launcher, const char *const *word)
{
    struct stat cache;

    if (cache_has_name(*word) && word[1]) {
        const char *program = find_program(*word++, NULL, launcher->reporter);
        if (!program)
            return false;
        words_add(&launcher->cache, program);
        while (word[1] && (*word)[strspn(*word, "abcdefghijklmnopqrstuvwxyz_")] == '=')
            words_add(&launcher->cache, *word++);
    }
    const char *compiler = find_program(*word, NULL, launcher->reporter);
    const char *behind = compiler ? kept(path_resolve(compiler)) : NULL;
    if (behind && cache_has_name(behind) && !cache_has_name(compiler) &&
        stat(behind, &cache) == 0) {
        if (launcher->cache.count == 0)
            words_add(&launcher->cache, behind);
        compiler = find_program(path_last_name(compiler), &cache, launcher->reporter);
    }
    launcher->request->real = compiler;
    launcher->arguments = word + 1;
    return compiler != NULL;
}

/* ---- The toolkit ---- */

static bool describe_path(struct buf *out, const char *path, struct reporter *reporter)
{
    const char *whole = path ? absolute_path(path, reporter) : "";

    return whole && lbi_buf_append(out, whole, strlen(whole) + 1);
}

/* The compiler counts by its size and time too, since an upgrade may add files to mirror. */
static const char *name_toolkit(const struct launcher *launcher, const char *state)
{
    const struct toolkit_request *request = launcher->request;
    struct reporter *reporter = launcher->reporter;
    struct buf facts = new_buf();
    struct stat status = {0};

    (void)stat(request->real, &status);
    lbi_buf_printf(&facts, "%s %jd %jd ", lb_version(), (intmax_t)status.st_size,
                   (intmax_t)status.st_mtime);
    bool ok = describe_path(&facts, kept(path_resolve(request->self)), reporter) &&
              describe_path(&facts, request->real, reporter) &&
              describe_path(&facts, kept(path_resolve(request->real)), reporter) &&
              describe_path(&facts, request->log, reporter);
    for (size_t i = 0; ok && i < request->rules.count; i++)
        ok = describe_path(&facts, request->rules.list[i], reporter);
    const uint64_t hash = lbi_table_hash(buf_slice(&facts));
    lbi_buf_free(&facts);
    return ok ? kept(string_printf("%s/toolkit-%016" PRIx64, state, hash)) : NULL;
}

static enum toolkit_kind kind_of(const char *toolkit)
{
    return setting_value(toolkit, real_tool_link(TOOLKIT_OF_NVCC)) ? TOOLKIT_OF_NVCC
                                                                   : TOOLKIT_OF_CLANG;
}

static const char *stand_in_path(const struct toolkit_request *request)
{
    const bool is_nvcc = kind_of(request->directory) == TOOLKIT_OF_NVCC;

    return path_in(path_in(request->directory, "bin"),
                   is_nvcc ? "nvcc" : path_last_name(request->real));
}

static bool is_ready(const struct toolkit_request *request)
{
    return access(setting_path(request->directory, ready_link), X_OK) == 0;
}

static int make_toolkit(const struct launcher *launcher)
{
    const struct toolkit_request *request = launcher->request;
    const enum exit_status status = toolkit_make(request, launcher->reporter);

    if (status != EXIT_CLEAN)
        return (int)status;
    if (symlink(stand_in_path(request), setting_path(request->directory, ready_link)) == 0 ||
        errno == EEXIST)
        return 0;
    report_io(launcher->reporter, request->directory, "make the toolkit");
    return EXIT_TROUBLE;
}

/* Of the first compiles of a parallel build, one makes it and the others wait. */
static int make_toolkit_once(const struct launcher *launcher, const char *state)
{
    const char *path = path_in(state, "lock");
    const int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    int status = EXIT_TROUBLE;

    if (lock < 0 || flock(lock, LOCK_EX) != 0)
        report_io(launcher->reporter, path, "lock it");
    else
        status = is_ready(launcher->request) ? 0 : make_toolkit(launcher);
    close_if_open(lock);
    return status;
}

/* ---- Running it ---- */

/* A cache would skip the compile whose modules are wanted. One that has called us compiles by
 * itself only what it can preprocess, so it is turned away there; ccache then runs the plain
 * command. */
static int run_keeping(const struct launcher *launcher, const char *keep)
{
    const struct toolkit_request *request = launcher->request;
    struct words command = {0};

    if (cache_parent() &&
        (has_word(launcher->arguments, "-E") || has_word(launcher->arguments, "--dryrun"))) {
        report(launcher->reporter, LB_ERROR, "usage", NULL,
               "a compiler cache would skip the compiles that --keep needs; put it after the --");
        return EXIT_TROUBLE;
    }
    words_add(&command, stand_in_path(request));
    words_add_all(&command, launcher->arguments);
    const int status =
        keep_compile(keep, command.list, kind_of(request->directory), launcher->reporter);
    words_free(&command);
    return status;
}

static int become_stand_in(const struct launcher *launcher)
{
    const char *asker = launcher->cache.count == 0 ? cache_that_gave_up() : NULL;
    struct words command = {0};

    words_add_all(&command, asker ? WORDS(asker) : launcher->cache.list);
    words_add(&command, stand_in_path(launcher->request));
    words_add_all(&command, launcher->arguments);
    const int status = spawn_become(launcher->reporter, command.list[0], command.list);
    words_free(&command);
    return status;
}

int launcher_run(struct toolkit_request *request, const char *keep, const char *const *command,
                 struct reporter *reporter)
{
    struct launcher launcher = {.request = request, .reporter = reporter};
    const char *state = read_command(&launcher, command) ? state_directory_make(reporter) : NULL;
    int status = EXIT_TROUBLE;

    request->is_for_launcher = true;
    request->directory = state ? name_toolkit(&launcher, state) : NULL;
    if (request->directory)
        status = is_ready(request) ? 0 : make_toolkit_once(&launcher, state);
    if (status == 0)
        status = keep ? run_keeping(&launcher, keep) : become_stand_in(&launcher);
    words_free(&launcher.cache);
    return status;
}
