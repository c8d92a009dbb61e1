#include "programs/cli/spawn.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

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
        char *path = string_printf("%.*s/%s", length > 0 ? (int)length : 1,
                                   length > 0 ? directories : ".", name);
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

static int start_with(posix_spawn_file_actions_t *actions, const char *const *argv, pid_t *child)
{
    posix_spawnattr_t attributes;
    sigset_t saved;
    int error = posix_spawnattr_init(&attributes);

    if (error != 0)
        return error;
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

pid_t spawn_start(struct reporter *reporter, const char *const *argv,
                  const int fds[CHILD_DESCRIPTORS])
{
    posix_spawn_file_actions_t actions;
    pid_t child = -1;
    int error = posix_spawn_file_actions_init(&actions);

    if (error == 0) {
        for (int i = 0; i < CHILD_DESCRIPTORS && error == 0; i++)
            error = fds[i] >= 0 ? posix_spawn_file_actions_adddup2(&actions, fds[i], i) : 0;
        error = error != 0 ? error : start_with(&actions, argv, &child);
        posix_spawn_file_actions_destroy(&actions);
    }
    if (error == 0)
        return child;
    errno = error;
    report_errno(reporter, argv[0], "run it");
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

/* The first lines that are not ptxas's statistics. */
static void read_complaints(int log, char *out, size_t capacity)
{
    FILE *stream = reread(log);
    char *line = NULL;
    size_t size = 0;

    for (size_t taken = 0; stream && taken < 3 && getline(&line, &size, stream) > 0;) {
        const size_t used = strlen(out);
        line[strcspn(line, "\r\n")] = '\0';
        if (line[0] && line[0] != ' ' && strncmp(line, "ptxas info", 10) != 0)
            (void)snprintf(out + used, capacity - used, "%s%s", taken++ > 0 ? " | " : ": ", line);
    }
    free(line);
    if (stream)
        (void)fclose(stream);
}

void spawn_report_failure(struct reporter *reporter, enum lb_severity severity, const char *file,
                          const char *program, int status, int log)
{
    char complaints[2048] = "";

    read_complaints(log, complaints, sizeof complaints);
    report(reporter, severity, "tool", file, "%s %s %d%s", program,
           WIFEXITED(status) ? "failed with status" : "was killed by signal",
           WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), complaints);
}
