/* The tuner: launchbounds tune, ptx-tune and amdgpu-tune. tuner.h lists its steps. */
#ifndef LB_PROGRAMS_TUNE_TUNE_H
#define LB_PROGRAMS_TUNE_TUNE_H

#include "programs/cli/entry.h"
#include "programs/cli/report.h"

int tune_main(const struct entry *entry, int argc, char **argv);

/* ---- For --time, where the caller runs the program, and has the tuner do its part ---- */

struct timed_tuning {
    struct tuner *tuner;
    struct reporter *reporter;
    const char *program, *rules_path;
    const char *ptxas, *rounds, *profiler; /* each as typed, or NULL */
    const char *const *arguments;          /* the program's; or NULL */
};

typedef enum exit_status timer_fn(const struct timed_tuning *tuning);

int tune_main_with_timer(const struct entry *entry, int argc, char **argv, timer_fn *timer);
/* Tunes as for --write-rules and --write-trials, but prints no table. Call it once. After a finding
 * the files may still have been written. */
enum exit_status tune_write_trials(const struct timed_tuning *tuning, const char *directory,
                                   bool *has_written);
/* Reads the rules that every candidate is made with. */
enum exit_status tune_read_given(const struct timed_tuning *tuning, struct lb_rules *rules);

#endif
