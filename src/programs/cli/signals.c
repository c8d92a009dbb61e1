#include "programs/cli/signals.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/slice.h"

/* SIGBUS is what a mapped input raises when someone else truncates it. */
static const int endings[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                              SIGXCPU, SIGALRM, SIGUSR1, SIGUSR2, SIGBUS};

static const char *volatile doomed_path;
static volatile pid_t children[MOST_CHILDREN];

static void clean_up_and_end(int number)
{
    if (doomed_path)
        unlink(doomed_path);
    for (size_t i = 0; i < MOST_CHILDREN; i++)
        if (children[i] > 0 && kill(children[i], SIGKILL) == 0)
            waitpid(children[i], NULL, 0);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static void carry_on(int number)
{
    (void)number;
}

static void fill_with_endings(sigset_t *set)
{
    sigemptyset(set);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        sigaddset(set, endings[i]);
}

/* A signal that the caller ignores stays ignored. A handler, unlike SIG_IGN, does not pass through
 * exec. */
static void handle(int number, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler};
    struct sigaction old;

    fill_with_endings(&action.sa_mask);
    if (sigaction(number, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
        sigaction(number, &action, NULL);
}

void signals_hold(sigset_t *saved)
{
    static bool handled;
    sigset_t set;

    if (!handled) {
        for (size_t i = 0; i < COUNT_OF(endings); i++)
            handle(endings[i], clean_up_and_end);
        handle(SIGXFSZ, carry_on);
    }
    handled = true;
    fill_with_endings(&set);
    sigprocmask(SIG_BLOCK, &set, saved);
}

void signals_release(const sigset_t *saved)
{
    sigprocmask(SIG_SETMASK, saved, NULL);
}

void signals_remove_on_exit(const char *path)
{
    doomed_path = path;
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

void signals_survive_closed_pipe(void)
{
    handle(SIGPIPE, carry_on);
    handle(SIGXFSZ, carry_on);
}
