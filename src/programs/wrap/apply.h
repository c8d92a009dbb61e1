/* Applies the rules to the files of a build step, and tells the log. */
#ifndef LB_PROGRAMS_WRAP_APPLY_H
#define LB_PROGRAMS_WRAP_APPLY_H

#include "programs/wrap/messages.h"
#include "programs/wrap/settings.h"

/* One file's way through the library. The caller sets the first group of fields. */
struct pass {
    const char *path;
    const char *output_path; /* NULL: in place */
    bool inspect_only;
    enum lb_vendor vendor;
    /* That ptxas will assemble for; may be NULL. It holds for all later passes too. */
    const char *arch;
    const char *source; /* for messages, in place of a file that will be gone; may be NULL */
    const char *member; /* for messages: the architecture; may be NULL */
    /* An earlier pass has told what there is to find for the file's own target. */
    bool is_repeat;
    /* A further check of each kernel, whose status counts as the library's; may be NULL. */
    enum lb_status (*check)(const struct pass *pass, struct lb_kernel *kernel,
                            struct reporter *reporter);
    const void *check_data;

    enum lb_status status;
    uint64_t edits;
    char target[32]; /* of the kernels; empty if there are none */
};

/* Set the first two fields, and zero the rest. It must not move. */
struct applier {
    const struct wrap_settings *settings;
    struct reporter *reporter; /* straight to standard error */

    struct lb_ctx *ctx;
    struct lb_rules *rules; /* read once, by the first pass, since they may come from a pipe */
    struct pass *listening; /* the pass that the library's diagnostics are about; may be NULL */
    struct messages messages;
};

/* The two steps of a pass, for a caller that may have better errors to show. */

/* Starts to hold messages, and takes the file through the library. Fails only if no messages can
 * be held; the pass is then over. */
bool apply_begin(struct applier *applier, struct pass *pass);
/* Logs the messages, and shows the errors if asked to. Returns the status to exit with, or 0 to go
 * on. */
int apply_end(struct applier *applier, const struct pass *pass, bool show_errors);

/* A whole pass. Returns as apply_end. */
int apply_pass(struct applier *applier, struct pass *pass);
/* An `unsupported` error, for the log and for standard error. Returns the status to exit with. */
int apply_refuse(struct applier *applier, const char *file, const char *message);
void applier_free(struct applier *applier);

#endif
