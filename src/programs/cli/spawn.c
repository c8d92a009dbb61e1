#include "programs/cli/spawn.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/memory.h"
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
        if (!path || is_usable(path, unwanted))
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
        return strdup(name);
    errno = ENOENT;
    return NULL;
}

/* This and the next return 0 or an errno value. */
static int start_with_actions(posix_spawn_file_actions_t *actions, const char *const *argv,
                              pid_t *child)
{
    posix_spawnattr_t attributes;
    sigset_t saved;
    int error = posix_spawnattr_init(&attributes);

    if (error != 0)
        return error;
    /* Signals wait until the child is registered, but the child must not inherit that. */
    signals_hold(&saved);
    posix_spawnattr_setsigmask(&attributes, &saved);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    error = posix_spawn(child, argv[0], actions, &attributes, (char *const *)argv, environ);
    if (error == 0)
        signals_swap_child(0, *child);
    signals_release(&saved);
    posix_spawnattr_destroy(&attributes);
    return error;
}

static int start_with_descriptors(const int fds[CHILD_DESCRIPTORS], const char *const *argv,
                                  pid_t *child)
{
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);

    if (error != 0)
        return error;
    for (int i = 0; i < CHILD_DESCRIPTORS && error == 0; i++)
        if (fds[i] >= 0)
            error = posix_spawn_file_actions_adddup2(&actions, fds[i], i);
    if (error == 0)
        error = start_with_actions(&actions, argv, child);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

pid_t spawn_start(struct reporter *reporter, const char *const *argv,
                  const int fds[CHILD_DESCRIPTORS])
{
    pid_t child = -1;
    const int error = start_with_descriptors(fds, argv, &child);

    if (error == 0)
        return child;
    errno = error;
    report_io(reporter, argv[0], "run it");
    return -1;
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

/* ptxas's statistics start with "ptxas info", and go on in indented lines. */
static bool is_complaint(const char *line)
{
    return line[0] != '\0' && line[0] != ' ' && !slice_starts(slice_of(line), "ptxas info");
}

/* Appends the first few complaints in `log` to `out`, as one line. */
static void read_complaints(int log, char *out, size_t capacity)
{
    enum { MOST_COMPLAINTS = 3 };
    FILE *stream = reread(log);
    char *line = NULL;
    size_t size = 0;
    size_t taken = 0;

    if (!stream)
        return;
    while (taken < MOST_COMPLAINTS && getline(&line, &size, stream) > 0) {
        line[strcspn(line, "\r\n")] = '\0';
        if (!is_complaint(line))
            continue;
        const size_t used = strlen(out);
        (void)snprintf(out + used, capacity - used, "%s%s", taken > 0 ? " | " : ": ", line);
        taken++;
    }
    free(line);
    (void)fclose(stream);
}

void spawn_describe_failure(int status, int log, char out[FAILURE_TEXT_BYTES])
{
    if (WIFEXITED(status))
        (void)snprintf(out, FAILURE_TEXT_BYTES, "failed with status %d", WEXITSTATUS(status));
    else
        (void)snprintf(out, FAILURE_TEXT_BYTES, "was killed by signal %d", WTERMSIG(status));
    read_complaints(log, out, FAILURE_TEXT_BYTES);
}

void spawn_report_failure(struct reporter *reporter, enum lb_severity severity, const char *file,
                          const char *program, int status, int log)
{
    char failure[FAILURE_TEXT_BYTES];

    spawn_describe_failure(status, log, failure);
    report(reporter, severity, "tool", file, "%s %s", program, failure);
}

static bool run_to_end(struct reporter *reporter, const char *file, const char *const *argv,
                       const int fds[CHILD_DESCRIPTORS])
{
    const pid_t child = spawn_start(reporter, argv, fds);
    int status = 0;

    if (child < 0)
        return false;
    if (spawn_wait(child, &status) < 0)
        return report_errno(reporter, argv[0], "wait for it");
    if (status != 0)
        spawn_report_failure(reporter, LB_ERROR, file, argv[0], status, fds[STDERR_FILENO]);
    return status == 0;
}

int spawn_capture(struct reporter *reporter, const char *file, const char *const *argv, int input)
{
    const int output = scratch_file(reporter);
    const int log = output >= 0 ? scratch_file(reporter) : -1;
    bool ok = false;

    if (log >= 0)
        ok = run_to_end(reporter, file, argv, (int[]){input, output, log, -1});
    close_if_open(log);
    if (ok)
        return output;
    close_if_open(output);
    return -1;
}
