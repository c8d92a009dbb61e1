/* Prints diagnostics, the library's and the programs' own, as text or as JSON Lines. */
#ifndef LB_PROGRAMS_CLI_REPORT_H
#define LB_PROGRAMS_CLI_REPORT_H

#include <stdbool.h>
#include <stdio.h>
#include <time.h>

#include "base/buf.h"
#include "programs/cli/advice.h"
#include "programs/cli/status.h"

/* A callback can give the library only an errno value, which is often not the whole cause. */
struct io_cause {
    const char *id; /* NULL if none is known */
    const char *file;
    const char *message;
};

struct reporter {
    const char *program;
    struct buf *held; /* takes the text in place of standard error; may be NULL */
    const struct advice *advice;
    struct reporter *also; /* gets each diagnostic too; may be NULL */
    bool json, quiet, colour, is_terminal;
    size_t printed;
    bool saw_no_match, saw_skipped_code;
    const char *reading; /* the file that report_reading names */
    bool progress_shown;
    struct timespec last_progress;
    struct io_cause io_cause;
};

struct reporter reporter_new(const char *program, const struct advice *advice);
/* An lb_diag_fn whose `user` is a reporter. */
void report_diag(void *user, const struct lb_diag *diag);
/* `file` may be NULL. */
void report(struct reporter *reporter, enum lb_severity severity, const char *id, const char *file,
            const char *format, ...) PRINTF_LIKE(5, 6);
/* "cannot ACTION: " and the text for errno. */
void report_io(struct reporter *reporter, const char *file, const char *action);
/* For a callback that is about to fail: this error is shown in place of the next `io` error. */
void report_set_io_cause(struct reporter *reporter, const char *id, const char *file,
                         const char *format, ...) PRINTF_LIKE(4, 5);
void report_forget_io_cause(struct reporter *reporter);

/* These two report an error, and return false. */
#define report_usage(reporter, ...) \
    (report((reporter), LB_ERROR, "usage", NULL, __VA_ARGS__), report_false())

static inline bool report_false(void)
{
    return false;
}

static inline bool report_errno(struct reporter *reporter, const char *file, const char *action)
{
    report_io(reporter, file, action);
    return false;
}

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* On a terminal, once the work has taken a moment. The next message clears it. */
void report_progress(struct reporter *reporter, const char *what, uint64_t done, uint64_t total);
/* The same, as lb_options.on_progress. `user` is a reporter, or a struct that starts with one. */
void report_reading(void *user, uint64_t done, uint64_t total);
void report_progress_clear(struct reporter *reporter);
/* Flushes standard output, and returns the status to exit with. */
int report_finish(struct reporter *reporter, enum exit_status status);

#endif
