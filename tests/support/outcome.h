/* Runs the library over memory and keeps all that it said. Shared by the unit tests and the
 * fuzzers. */
#ifndef LB_TESTS_SUPPORT_OUTCOME_H
#define LB_TESTS_SUPPORT_OUTCOME_H

#include "base/buf.h"

struct trial {
    const char *rules; /* the text of a rules file, or NULL */
    struct slice ir;   /* for lb_rules_read_ir, unless empty */
    const char *select;
    unsigned flags;
    struct lb_rules *prepared; /* from trial_prepare; it stands for the four fields above */

    size_t chunk;       /* bytes per read; 0 passes memory */
    size_t first_chunk; /* if not 0, the bytes of the first read */
    size_t scanner;
    bool inspect_only;
    void (*on_kernel)(void *user, struct lb_kernel *kernel); /* may be NULL */
    void *user;
};

/* Its buffers point into it, so it must not be copied. */
struct outcome {
    enum lb_status status;
    struct lb_result result;
    bool has_raw_message; /* with a control character, or invalid UTF-8 */
    struct lb_ctx own;
    struct buf output, messages;
    struct buf before, after; /* a line for each kernel: its symbol and bounds */
};

/* Builds the trial's rules once, for a trial that is run many times. They are never freed. */
void trial_prepare(struct trial *trial);
void outcome_of(struct outcome *outcome, struct trial trial, struct slice input);
void outcome_free(struct outcome *outcome);
/* Whether a message has this name. */
bool outcome_has(const struct outcome *outcome, const char *id);
/* Checks what must hold for every input and request. Returns what did not, or NULL. Unless `chunk`
 * is 0, the input is read again in pieces of that size and with that scanner. */
const char *broken_invariant(struct trial trial, struct slice input, size_t chunk, size_t scanner);
/* The same, where the caller has the trial's outcome. */
const char *broken_invariant_of(const struct outcome *first, struct trial trial, struct slice input,
                                size_t chunk, size_t scanner);
/* Aborts if the file cannot be read. Free the bytes with free(). */
struct slice read_whole_file(const char *path);

#endif
