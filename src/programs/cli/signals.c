#include "programs/cli/signals.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/slice.h"

struct watched_mapping {
    uintptr_t start;
    size_t length;
    void (*on_fault)(void *user);
    void *user;
};

static const char *volatile doomed_path;
static const char *volatile placeholder_path;
static volatile pid_t children[MOST_CHILDREN];
static volatile pid_t keeper;
static volatile struct watched_mapping watched;

/* Systems differ in which signals they have, so this lists the few that are not fatal. */
static bool is_fatal_and_catchable(int number)
{
    static const int others[] = {SIGKILL, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU,
                                 SIGCONT, SIGCHLD, SIGURG,  SIGWINCH};

    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (number == others[i])
            return false;
    return true;
}

static int last_signal(void)
{
#ifdef SIGRTMAX
    return SIGRTMAX;
#else
    return SIGUSR2;
#endif
}

static bool is_fault_in_watched_mapping(int number, const siginfo_t *info)
{
    return number == SIGBUS && info->si_code == BUS_ADRERR &&
           (uintptr_t)info->si_addr - watched.start < watched.length;
}

void signals_clean_up(void)
{
    struct stat status;

    if (doomed_path)
        unlink(doomed_path);
    if (placeholder_path && stat(placeholder_path, &status) == 0 && status.st_size == 0)
        unlink(placeholder_path);
    if (keeper > 0) {
        kill(keeper, SIGTERM);
        waitpid(keeper, NULL, 0);
    }
    for (size_t i = 0; i < MOST_CHILDREN; i++) {
        if (children[i] <= 0)
            continue;
        kill(children[i], SIGKILL);
        waitpid(children[i], NULL, 0);
    }
}

static void clean_up_and_end(int number, siginfo_t *info, void *context)
{
    (void)context;
    signals_clean_up();
    if (is_fault_in_watched_mapping(number, info))
        watched.on_fault(watched.user);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

/* The call that raised the signal then fails. A handler, unlike SIG_IGN, does not pass through
 * exec. */
static void carry_on(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
}

/* Call it with signals blocked. A signal that the caller ignores stays ignored, and a profiler or
 * sanitizer keeps its handler. That is rare, so undoing costs fewer system calls than asking. */
static void handle(int number, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction action = {.sa_sigaction = handler, .sa_flags = SA_SIGINFO};
    struct sigaction old;

    sigfillset(&action.sa_mask);
    if (sigaction(number, &action, &old) != 0)
        return;
    /* A sanitizer's SIGBUS is taken over, since a mapping is watched through it. */
    const bool may_replace =
        old.sa_handler == SIG_DFL || old.sa_sigaction == clean_up_and_end || number == SIGBUS;
    if (!may_replace)
        sigaction(number, &old, NULL);
}

static void block_all(sigset_t *saved)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, saved);
}

void signals_hold(sigset_t *saved)
{
    static bool handled;

    block_all(saved);
    if (handled)
        return;
    handled = true;
    for (int number = 1; number <= last_signal(); number++)
        if (is_fatal_and_catchable(number))
            handle(number, number == SIGXFSZ ? carry_on : clean_up_and_end);
}

void signals_release(const sigset_t *saved)
{
    sigprocmask(SIG_SETMASK, saved, NULL);
}

void signals_remove_on_exit(const char *path)
{
    doomed_path = path;
}

void signals_remove_if_empty(const char *path)
{
    placeholder_path = path;
}

void signals_swap_child(pid_t from, pid_t to)
{
    for (size_t i = 0; i < MOST_CHILDREN; i++) {
        if (children[i] == from) {
            children[i] = to;
            return;
        }
    }
}

void signals_set_keeper(pid_t child)
{
    keeper = child;
}

void signals_watch_mapping(const void *start, size_t length, void (*on_fault)(void *user),
                           void *user)
{
    sigset_t saved;

    signals_hold(&saved);
    watched = (struct watched_mapping){(uintptr_t)start, length, on_fault, user};
    signals_release(&saved);
}

void signals_survive_closed_pipe(void)
{
    sigset_t saved;

    block_all(&saved);
    handle(SIGPIPE, carry_on);
    handle(SIGXFSZ, carry_on);
    signals_release(&saved);
}
