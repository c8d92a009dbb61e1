#include "programs/cli/spawn.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "programs/cli/files.h"
#include "programs/cli/signals.h"

extern char **environ;

static bool is_usable(const char *path, const struct stat *unwanted)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0 &&
           !(unwanted && same_file(&status, unwanted));
}

char *spawn_find_in(const char *directories, const char *name, const struct stat *unwanted)
{
    while (directories) {
        const size_t length = strcspn(directories, ":");
        /* An empty entry is the current directory. */
        char *path = length > 0 ? string_printf("%.*s/%s", (int)length, directories, name)
                                : string_printf("./%s", name);
        if (is_usable(path, unwanted))
            return path;
        free(path);
        directories = directories[length] ? directories + length + 1 : NULL;
    }
    errno = ENOENT;
    return NULL;
}

char *spawn_find(const char *name, const struct stat *unwanted)
{
    const char *directories = getenv("PATH");

    if (!strchr(name, '/'))
        return spawn_find_in(directories ? directories : "/usr/bin:/bin", name, unwanted);
    if (is_usable(name, unwanted))
        return string_copy(name);
    errno = ENOENT;
    return NULL;
}

void spawn_set_variable(const char *name, const char *value)
{
    if ((value ? setenv(name, value, 1) : unsetenv(name)) != 0)
        out_of_memory();
}

/* Returns 0 or an errno value. */
static int start_with_actions(posix_spawn_file_actions_t *actions, const char *const *argv,
                              const sigset_t *mask, pid_t *child)
{
    posix_spawnattr_t attributes;
    int error = posix_spawnattr_init(&attributes);

    if (error != 0)
        return error;
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    error = posix_spawn(child, argv[0], actions, &attributes, (char *const *)argv, environ);
    posix_spawnattr_destroy(&attributes);
    return error;
}

int spawn_with_mask(const char *const *argv, const int fds[CHILD_DESCRIPTORS], const sigset_t *mask,
                    pid_t *child)
{
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);

    if (error != 0)
        return error;
    for (int i = 0; fds && i < CHILD_DESCRIPTORS && error == 0; i++)
        if (fds[i] >= 0)
            error = posix_spawn_file_actions_adddup2(&actions, fds[i], i);
    if (error == 0)
        error = start_with_actions(&actions, argv, mask, child);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

pid_t spawn_start(struct reporter *reporter, const char *const *argv,
                  const int fds[CHILD_DESCRIPTORS])
{
    pid_t child = -1;
    sigset_t saved;

    /* Signals wait until the child is registered, but the child must not inherit that. */
    signals_hold(&saved);
    const int error = spawn_with_mask(argv, fds, &saved, &child);
    if (error == 0)
        signals_swap_child(0, child);
    signals_release(&saved);
    if (error == 0)
        return child;
    errno = error;
    report_io(reporter, argv[0], "run it");
    return -1;
}

int spawn_shell_status(int status)
{
    return WIFEXITED(status) ? WEXITSTATUS(status) : FIRST_SIGNAL_STATUS + WTERMSIG(status);
}

pid_t spawn_wait(pid_t child, int *status)
{
    pid_t ended = 0;

    do
        ended = waitpid(child, status, 0);
    while (ended < 0 && errno == EINTR);
    if (ended > 0)
        signals_swap_child(ended, 0);
    return ended;
}

static bool run_to_end(struct reporter *reporter, const char *const *argv,
                       const int fds[CHILD_DESCRIPTORS], int *status)
{
    const pid_t child = spawn_start(reporter, argv, fds);

    if (child < 0)
        return false;
    return spawn_wait(child, status) > 0 || report_errno(reporter, argv[0], "wait for it");
}

int spawn_run(struct reporter *reporter, const char *const *argv, const int fds[CHILD_DESCRIPTORS])
{
    int status = 0;

    if (!run_to_end(reporter, argv, fds, &status))
        return EXIT_TROUBLE;
    return spawn_shell_status(status);
}

int spawn_become(struct reporter *reporter, const char *path, const char *const *argv)
{
    execv(path, (char *const *)argv);
    report_io(reporter, path, "run it");
    return EXIT_TROUBLE;
}

/* Into files, since a child that fills one pipe while we read the other would never end. */
bool spawn_capture(struct reporter *reporter, const char *const *argv, int input,
                   struct captured *result)
{
    *result = (struct captured){.output = new_buf(), .errors = new_buf()};
    const int output = scratch_file(reporter);
    const int errors = output >= 0 ? scratch_file(reporter) : -1;
    bool ok = errors >= 0 &&
              run_to_end(reporter, argv, (int[]){input, output, errors, -1}, &result->status);

    if (ok && !(read_fully(output, &result->output) && read_fully(errors, &result->errors)))
        ok = report_errno(reporter, argv[0], "read what it printed");
    close_if_open(output);
    close_if_open(errors);
    return ok;
}

void captured_free(struct captured *result)
{
    lbi_buf_free(&result->output);
    lbi_buf_free(&result->errors);
}

/* ptxas's statistics start with "ptxas info", and go on in indented lines. */
static bool is_complaint(struct slice line)
{
    return line.length > 0 && line.data[0] != ' ' && !slice_starts(line, "ptxas info");
}

char *spawn_describe_failure(int status, struct slice errors)
{
    enum { MOST_COMPLAINTS = 3, LONGEST_TEXT = 2047 };
    struct buf text = new_buf();
    struct slice line;

    if (WIFEXITED(status))
        lbi_buf_printf(&text, "failed with status %d", WEXITSTATUS(status));
    else
        lbi_buf_printf(&text, "was killed by signal %d", WTERMSIG(status));
    for (size_t taken = 0; taken < MOST_COMPLAINTS && lbi_text_next_item(&errors, '\n', &line);) {
        line.length = slice_find(line, 0, '\r');
        if (!is_complaint(line))
            continue;
        lbi_buf_append_text(&text, taken++ > 0 ? " | " : ": ");
        lbi_buf_append_slice(&text, line);
    }
    char *result = string_of(slice_head(buf_slice(&text), LONGEST_TEXT));
    lbi_buf_free(&text);
    return result;
}

void spawn_report_failure(struct reporter *reporter, enum lb_severity severity, const char *file,
                          const char *program, int status, struct slice errors)
{
    char *failure = spawn_describe_failure(status, errors);

    report(reporter, severity, "tool", file, "%s %s", program, failure);
    free(failure);
}
