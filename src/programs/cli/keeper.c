/* A process group would not hold the command's processes: nsys gives its target a session of its
 * own, and starts a daemon. It would also cut the command off from the terminal. So a child of
 * ours, the keeper, adopts every orphan below it, and stops them all when it gets SIGTERM.
 *
 * The keeper shares the pipe of scratch.c, so the scratch directory goes only after its writers. */
#include "programs/cli/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "programs/cli/files.h"
#include "programs/cli/signals.h"
#include "programs/cli/spawn.h"

enum { CANNOT_RUN = 127, KEPT_ERROR_BYTES = 64 << 10 };
enum { TICK_NS = 10000000, TICKS_OF_GRACE = 200, MOST_TICKS = 1000 };

/* Appends the children of this process. `first` stands for them where the system does not tell. */
static void list_children(pid_t first, struct buf *children)
{
    char *path = string_printf("/proc/self/task/%ld/children", (long)getpid());
    FILE *file = fopen(path, "r");
    char word[24];

    if (!file && first > 0)
        lbi_buf_append(children, &first, sizeof first);
    while (file && fscanf(file, "%23s", word) == 1) {
        const pid_t child = (pid_t)strtol(word, NULL, 10);
        if (child > 0)
            lbi_buf_append(children, &child, sizeof child);
    }
    if (file)
        (void)fclose(file);
    free(path);
}

/* Returns whether a child is left. Once *first has ended it is 0, and *status is set. */
static bool reap(pid_t *first, int *status)
{
    int raw = 0;
    pid_t ended = 0;

    while ((ended = waitpid(-1, &raw, WNOHANG)) > 0) {
        if (ended == *first) {
            *first = 0;
            *status = spawn_shell_status(raw);
        }
    }
    return ended == 0;
}

static bool is_new(struct buf *seen, pid_t child)
{
    FOR_EACH_ITEM (const pid_t, earlier, *seen)
        if (*earlier == child)
            return false;
    lbi_buf_append(seen, &child, sizeof child);
    return true;
}

/* Each gets a moment to remove its own files. One that cannot be killed is given up in the end. */
static void stop_all(pid_t first)
{
    struct buf asked = new_buf();
    int status = 0;

    for (int tick = 0; tick < MOST_TICKS && reap(&first, &status); tick++) {
        struct buf children = new_buf();
        list_children(first, &children);
        FOR_EACH_ITEM (const pid_t, child, children) {
            if (tick >= TICKS_OF_GRACE)
                kill(*child, SIGKILL);
            else if (is_new(&asked, *child))
                kill(*child, SIGTERM);
        }
        lbi_buf_free(&children);
        nanosleep(&(struct timespec){.tv_nsec = TICK_NS}, NULL);
    }
    lbi_buf_free(&asked);
}

static void wake(int number)
{
    (void)number;
}

/* All signals stay blocked here. `mask` is the one that the command gets. */
static int keep(pid_t parent, const char *const *argv, const int fds[CHILD_DESCRIPTORS],
                const sigset_t *mask)
{
    sigset_t awaited;
    pid_t first = 0;
    int status = 0;
    int number = 0;

#ifdef __linux__
    prctl(PR_SET_CHILD_SUBREAPER, 1UL);
    prctl(PR_SET_PDEATHSIG, (unsigned long)SIGTERM);
#endif
    if (getppid() != parent)
        return CANNOT_RUN;
    /* POSIX lets a system drop a blocked signal that has no handler. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = wake}, NULL);
    const int error = spawn_with_mask(argv, fds, mask, &first);
    if (error != 0) {
        dprintf(fds[STDERR_FILENO], "cannot run it: %s\n", strerror(error));
        return CANNOT_RUN;
    }
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGTERM);
    while (reap(&first, &status)) {
        if (sigwait(&awaited, &number) == 0 && number == SIGTERM) {
            stop_all(first);
            return FIRST_SIGNAL_STATUS + SIGTERM;
        }
    }
    return status;
}

static void read_errors(struct command_run *run, int fd)
{
    struct buf *errors = &run->errors;
    const size_t kept_bytes = KEPT_ERROR_BYTES;
    uint8_t chunk[4096];
    ssize_t length = 0;

    while ((length = read(fd, chunk, sizeof chunk)) > 0 || (length < 0 && errno == EINTR)) {
        if (length < 0)
            continue;
        if (run->shows_errors)
            (void)write_fully(STDERR_FILENO, &(struct lb_span){chunk, (size_t)length}, 1);
        lbi_buf_append(errors, chunk, (size_t)length);
        if (errors->length > 3 * kept_bytes) {
            memmove(errors->data + kept_bytes, errors->data + errors->length - kept_bytes,
                    kept_bytes);
            errors->length = 2 * kept_bytes;
        }
    }
}

bool keeper_run(struct command_run *run, const char *const *argv, struct reporter *reporter)
{
    const pid_t self = getpid();
    sigset_t saved;
    int ends[2];
    int raw = 0;

    run->errors = new_buf();
    if (pipe(ends) != 0)
        return report_errno(reporter, NULL, "start a process");
    (void)fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    (void)fflush(stdout);
    signals_hold(&saved);
    const pid_t keeper = fork();
    if (keeper == 0) {
        close(ends[0]);
        _exit(keep(self, argv, (int[]){run->input, run->output, ends[1], -1}, &saved));
    }
    bool ok = keeper > 0 || report_errno(reporter, NULL, "start a process");
    signals_set_keeper(keeper);
    signals_release(&saved);
    close(ends[1]);
    read_errors(run, ends[0]);
    close(ends[0]);
    ok = ok && (spawn_wait(keeper, &raw) > 0 || report_errno(reporter, argv[0], "wait for it"));
    signals_set_keeper(0);
    run->status = spawn_shell_status(raw);
    return ok;
}
