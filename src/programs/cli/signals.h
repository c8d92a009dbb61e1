/* Leaves no temporary file and no child behind when a signal ends the program. */
#ifndef LB_PROGRAMS_CLI_SIGNALS_H
#define LB_PROGRAMS_CLI_SIGNALS_H

#include <signal.h>
#include <stddef.h>
#include <sys/types.h>

enum { MOST_CHILDREN = 256 };

/* Between these two no signal arrives, so a thing can be made and registered as one step. */
void signals_hold(sigset_t *saved);
void signals_release(const sigset_t *saved);
/* One path at a time; NULL for none. Call these with signals held. */
void signals_remove_on_exit(const char *path);
/* The same for a file that was made only to be locked, and is wanted once it has content. */
void signals_remove_if_empty(const char *path);
/* Puts `to` in the place of `from`, where 0 is a free place. */
void signals_swap_child(pid_t from, pid_t to);
/* The child of keeper.c, which is asked to stop, and waited for; 0 for none. */
void signals_set_keeper(pid_t child);
/* Removes those paths, and stops those children. */
void signals_clean_up(void);
/* Reading a mapping raises SIGBUS where its file has shrunk or cannot be read. For this mapping,
 * `on_fault` is then called after the clean-up, and must end the program. One mapping at a time;
 * a length of 0 for none. */
void signals_watch_mapping(const void *start, size_t length, void (*on_fault)(void *user),
                           void *user);
/* Makes a write to a closed pipe fail, so that it can be reported. */
void signals_survive_closed_pipe(void);

#endif
