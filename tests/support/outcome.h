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
    size_t chunk; /* bytes per read; 0 passes memory */
    size_t scanner;
    bool inspect_only;
};

struct outcome {
    enum lb_status status;
    struct lb_result result;
    struct lb_ctx *own;
    struct buf output, messages;
    struct buf before, after; /* a line for each kernel: its symbol and bounds */
};

void outcome_of(struct outcome *outcome, struct trial trial, struct slice input);
void outcome_free(struct outcome *outcome);
/* Checks what must hold for every input and request. Returns what did not, or NULL. */
const char *broken_invariant(struct trial trial, struct slice input, size_t chunk, size_t scanner);
/* Aborts if the file cannot be read. Free the bytes with free(). */
struct slice read_whole_file(const char *path);

#endif
