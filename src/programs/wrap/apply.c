#include "programs/wrap/apply.h"

#include <string.h>

#include "programs/cli/edit_file.h"
#include "programs/cli/sources.h"

static struct reporter *apply_reporter(struct applier *applier)
{
    return messages_reporter(&applier->messages);
}

/* Whether a warning tells what a rule did, or failed to do. Most of those point at the rule. The
 * other warnings are about the source, and are for the compiler to give. */
static bool must_be_shown(const struct applier *applier, const struct lb_diag *warning)
{
    static const char *const without_place[] = {"callees", "setmaxnreg", "unreadable-name", NULL};

    /* Only the pass for ptxas's architecture finds this one. */
    if (strcmp(warning->id, "arch-mismatch") == 0)
        return true;
    if (applier->listening->is_repeat)
        return false;
    for (const struct lb_diag *part = warning; part; part = part->next_note)
        if (part->location->file && has_string(applier->settings->rules.list, part->location->file))
            return true;
    return is_among(warning->id, without_place);
}

static struct lb_location shown_location(const struct pass *pass, struct lb_location at)
{
    if (!at.file || strcmp(at.file, pass->path) != 0)
        return at;
    if (pass->source)
        at = (struct lb_location){.file = pass->source};
    if (pass->member)
        at.member = pass->member;
    return at;
}

static void pass_on_diag(void *user, const struct lb_diag *diag)
{
    struct applier *applier = user;
    struct lb_diag parts[DIAG_PARTS];
    struct lb_location places[DIAG_PARTS];

    if (!applier->listening || !diag)
        return;
    for (size_t i = 0; diag && i < DIAG_PARTS; i++, diag = diag->next_note) {
        places[i] = shown_location(applier->listening, *diag->location);
        parts[i] = *diag;
        parts[i].location = &places[i];
        parts[i].next_note = NULL;
        if (i > 0)
            parts[i - 1].next_note = &parts[i];
    }
    report_diag(apply_reporter(applier), parts);
    if (parts->severity == LB_WARNING && must_be_shown(applier, parts))
        messages_keep_warning(&applier->messages, parts);
}

static enum lb_status read_rules(struct applier *applier)
{
    const struct wrap_settings *settings = applier->settings;
    struct reporter *reporter = apply_reporter(applier);

    if (settings->rules.count == 0) {
        report(reporter, LB_ERROR, "usage", NULL,
               "no rules: set LAUNCHBOUNDS_RULES, or run the %s of a toolkit from --make-toolkit",
               settings->tool->setting);
        return LB_ERR_USAGE;
    }
    applier->ctx = lb_ctx_new(pass_on_diag, applier);
    applier->rules = lb_rules_new(applier->ctx);
    if (!applier->rules) {
        report_no_memory(reporter);
        return LB_ERR_MEMORY;
    }
    lb_rules_set_flags(applier->rules, LB_IN_BUILD);
    const enum exit_status status = sources_read_all_rules(
        applier->rules, reporter, (const char *const *)settings->rules.list, settings->rules.count);
    if (status == EXIT_CLEAN)
        return LB_OK;
    return status == EXIT_FINDING ? LB_ERR_FINDING : LB_ERR_USAGE;
}

/* A name that the library refuses would spoil the rules, and it is for ptxas to judge. */
static enum lb_status add_arch(struct lb_rules *rules, const char *arch)
{
    struct lb_ctx *ctx = lb_ctx_new(NULL, NULL);
    struct lb_rules *trial = lb_rules_new(ctx);
    const enum lb_status status = trial ? lb_rules_add_arch(trial, arch) : LB_ERR_MEMORY;

    lb_rules_free(trial);
    lb_ctx_free(ctx);
    if (status == LB_OK || status == LB_ERR_MEMORY)
        return lb_rules_add_arch(rules, arch);
    return LB_OK;
}

static void add_status(struct pass *pass, enum lb_status status)
{
    if (status > pass->status)
        pass->status = status;
}

static void note_kernel(void *user, struct lb_kernel *kernel)
{
    struct applier *applier = user;
    struct pass *pass = applier->listening;

    if (pass->check)
        add_status(pass, pass->check(pass, kernel, apply_reporter(applier)));
    (void)snprintf(pass->target, sizeof pass->target, "%s", lb_kernel_arch(kernel));
}

static enum lb_status process(struct applier *applier, struct pass *pass)
{
    const struct lb_options options = {.size = sizeof options,
                                       .vendor = pass->vendor,
                                       .flags = applier->settings->log ? LB_REPORT_EDITS : 0,
                                       .on_kernel = note_kernel,
                                       .user = applier};
    struct file_job job = {
        .path = pass->path, .output_path = pass->output_path, .inspect_only = pass->inspect_only};
    enum lb_status status = LB_OK;

    if (!applier->rules)
        status = read_rules(applier);
    if (status == LB_OK && pass->arch)
        status = add_arch(applier->rules, pass->arch);
    if (status == LB_OK)
        status = edit_file(&job, applier->rules, &options, apply_reporter(applier));
    pass->edits = job.result.edits;
    return status;
}

static bool hold_messages(struct applier *applier)
{
    if (messages_start(&applier->messages, applier->reporter))
        return true;
    messages_free(&applier->messages);
    return false;
}

bool apply_begin(struct applier *applier, struct pass *pass)
{
    if (!hold_messages(applier))
        return false;
    applier->listening = pass;
    add_status(pass, process(applier, pass));
    applier->listening = NULL;
    return true;
}

static bool has_news(const struct pass *pass)
{
    if (!pass->is_repeat || pass->edits > 0)
        return true;
    return pass->arch && strcmp(pass->arch, pass->target) != 0;
}

/* Whether the file that the build goes on with has the edits that the messages tell of. */
static bool do_edits_stand(const struct pass *pass)
{
    if (pass->status != LB_OK)
        return false;
    return !pass->inspect_only || pass->edits == 0;
}

int apply_end(struct applier *applier, const struct pass *pass, bool show_errors)
{
    const bool log_all = do_edits_stand(pass) && has_news(pass);
    const bool is_logged =
        messages_log(&applier->messages, applier->settings->log, log_all, applier->reporter);

    if (pass->status == LB_OK)
        messages_show_warnings(&applier->messages);
    if (show_errors)
        messages_show_errors(&applier->messages);
    messages_free(&applier->messages);
    return is_logged ? (int)exit_status_of(pass->status) : EXIT_TROUBLE;
}

int apply_pass(struct applier *applier, struct pass *pass)
{
    if (!apply_begin(applier, pass))
        return EXIT_TROUBLE;
    return apply_end(applier, pass, true);
}

int apply_refuse(struct applier *applier, const char *file, const char *message)
{
    const struct pass refused = {.status = LB_ERR_INPUT};

    if (!hold_messages(applier))
        return EXIT_TROUBLE;
    report(apply_reporter(applier), LB_ERROR, "unsupported", file, "%s", message);
    return apply_end(applier, &refused, true);
}

void applier_free(struct applier *applier)
{
    lb_rules_free(applier->rules);
    lb_ctx_free(applier->ctx);
}
