/* Leaves no temporary file and no child behind when a signal ends the program. */
#ifndef LB_PROGRAMS_CLI_SIGNALS_H
#define LB_PROGRAMS_CLI_SIGNALS_H

#include <signal.h>
#include <sys/types.h>

enum { MOST_CHILDREN = 256 };

/* Between these two no such signal arrives, so a thing can be made and registered as one step. */
void signals_hold(sigset_t *saved);
void signals_release(const sigset_t *saved);
/* One path at a time; NULL for none. Call these with signals held. */
void signals_remove_on_exit(const char *path);
/* Puts `to` in the place of `from`, where 0 is a free place. */
void signals_swap_child(pid_t from, pid_t to);
/* Makes a write to a closed pipe fail, so that it can be reported. */
void signals_survive_closed_pipe(void);

#endif
