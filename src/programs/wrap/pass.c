/* A pass applies the rules to one file of a build. The build's output must stay the compiler's, so
 * standard error gets only the errors, and the warnings about what a rule does. The log gets all.
 */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "programs/cli/edit_file.h"
#include "programs/cli/sources.h"
#include "programs/wrap/stand_in.h"

/* ---- Messages ---- */

static void hold(struct held *held, const struct reporter *model, bool only_errors, bool is_logged)
{
    *held = (struct held){*model, new_buf()};
    held->reporter.held = &held->text;
    held->reporter.quiet = only_errors;
    held->reporter.colour = model->colour && !is_logged;
}

/* What is reported to pass->errors then reaches both texts for the log too. */
static void hold_messages(struct pass *pass, const struct reporter *model)
{
    hold(&pass->errors, model, true, false);
    hold(&pass->warnings, model, false, false);
    hold(&pass->logged_errors, model, true, true);
    hold(&pass->logged_all, model, false, true);
    pass->errors.reporter.also = &pass->logged_errors.reporter;
    pass->logged_errors.reporter.also = &pass->logged_all.reporter;
}

/* Whether a warning tells what a rule did, or failed to do. Most of those point at the rule. The
 * other warnings are about the source, and are for the compiler to give. */
static bool is_about_a_rule(const struct stand_in *stand_in, const struct lb_diag *warning)
{
    /* Only the pass for ptxas's architecture finds this one. */
    if (strcmp(warning->id, "arch-mismatch") == 0)
        return true;
    if (stand_in->pass->is_repeat)
        return false;
    for (const struct lb_diag *part = warning; part; part = part->next_note)
        if (part->location->file && has_word(stand_in->settings.rules.list, part->location->file))
            return true;
    return has_word(WORDS("callees", "setmaxnreg", "unreadable-name"), warning->id);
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

static void on_diag(void *user, const struct lb_diag *diag)
{
    const struct stand_in *stand_in = user;
    struct pass *pass = stand_in->pass;
    struct lb_diag parts[DIAG_PARTS];
    struct lb_location places[DIAG_PARTS];

    if (!diag)
        return;
    for (size_t i = 0; diag && i < DIAG_PARTS; i++, diag = diag->next_note) {
        places[i] = shown_location(pass, *diag->location);
        parts[i] = *diag;
        parts[i].location = &places[i];
        parts[i].next_note = NULL;
        if (i > 0)
            parts[i - 1].next_note = &parts[i];
    }
    report_diag(&pass->errors.reporter, parts);
    if (parts->severity == LB_WARNING && is_about_a_rule(stand_in, parts))
        report_diag(&pass->warnings.reporter, parts);
}

static bool append_to_log(const char *path, const struct buf *entry, struct reporter *reporter)
{
    if (!path || entry->length == 0)
        return true;
    const int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    /* One write, so that the entries of parallel runs do not mix. */
    const int error =
        fd < 0 ? errno : write_fully(fd, &(struct lb_span){entry->data, entry->length}, 1);
    close_if_open(fd);
    errno = error;
    return error == 0 || report_errno(reporter, path, "write the log");
}

/* ---- Kernels ---- */

/* The library also makes repairs that no rule asks for, and those must not fail a build. */
static bool does_rule_change(const struct lb_kernel *kernel, enum lb_key key)
{
    struct lb_request request = {.size = sizeof request};
    uint32_t before[3] = {0};
    uint32_t after[3] = {0};
    const bool has_before = lb_kernel_bound(kernel, LB_BEFORE, key, before) == LB_PRESENT;
    const bool has_after = lb_kernel_bound(kernel, LB_AFTER, key, after) == LB_PRESENT;

    if (has_before == has_after && memcmp(before, after, sizeof after) == 0)
        return false;
    /* `clamp: true` lowers these two with no request for either. No repair does. */
    if ((key == LB_MIN_BLOCKS || key == LB_WAVES_PER_EU) && has_after && after[0] < before[0])
        return true;
    return lb_kernel_request(kernel, key, &request) == LB_OK;
}

static enum lb_status check_no_rule_is_lost(struct pass *pass, struct lb_kernel *kernel)
{
    for (enum lb_key key = 0; lb_key_name(key); key++) {
        if (!does_rule_change(kernel, key))
            continue;
        report(&pass->errors.reporter, LB_ERROR, "unsupported",
               pass->source ? pass->source : pass->path,
               "a rule would change %s of '%.200s', but %s", lb_key_name(key),
               lb_kernel_name(kernel), pass->why_unreachable);
        return LB_ERR_INPUT;
    }
    return LB_OK;
}

static void add_status(struct pass *pass, enum lb_status status)
{
    if (status > pass->status)
        pass->status = status;
}

static void on_kernel(void *user, struct lb_kernel *kernel)
{
    struct pass *pass = user;

    if (pass->why_unreachable)
        add_status(pass, check_no_rule_is_lost(pass, kernel));
    if (pass->check)
        add_status(pass, pass->check(pass, kernel, &pass->errors.reporter));
    (void)snprintf(pass->target, sizeof pass->target, "%s", lb_kernel_arch(kernel));
}

/* ---- The pass ---- */

static enum lb_status read_rules(struct stand_in *stand_in, struct reporter *reporter)
{
    const struct settings *settings = &stand_in->settings;

    if (settings->rules.count == 0) {
        report(reporter, LB_ERROR, "usage", NULL, "no rules: set LAUNCHBOUNDS_RULES, or %s",
               settings->toolkit ? "make the toolkit again with --rules"
                                 : "run the ptxas of a toolkit from --make-toolkit");
        return LB_ERR_USAGE;
    }
    stand_in->ctx = must(lb_ctx_new(on_diag, stand_in));
    stand_in->rules = must(lb_rules_new(stand_in->ctx));
    lb_rules_set_flags(stand_in->rules, LB_IN_BUILD);
    const enum exit_status status = sources_read_all_rules(
        stand_in->rules, reporter, settings->rules.list, settings->rules.count);
    if (status == EXIT_CLEAN)
        return LB_OK;
    return status == EXIT_FINDING ? LB_ERR_FINDING : LB_ERR_USAGE;
}

void pass_begin(struct stand_in *stand_in, struct pass *pass)
{
    const struct lb_options options = {.size = sizeof options,
                                       .vendor = pass->vendor,
                                       .flags = stand_in->settings.log ? LB_REPORT_EDITS : 0,
                                       .on_kernel = on_kernel,
                                       .user = pass};
    struct file_job job = {.path = pass->path,
                           .output_path = pass->output == pass->path ? NULL : pass->output,
                           .inspect_only = !pass->output};
    struct lb_gpu gpu = {.size = sizeof gpu};
    enum lb_status status = LB_OK;

    hold_messages(pass, stand_in->reporter);
    stand_in->pass = pass;
    if (!stand_in->rules)
        status = read_rules(stand_in, &pass->errors.reporter);
    /* What is no GPU's name is left for ptxas to judge. */
    if (status == LB_OK && pass->arch && lb_gpu_describe(pass->arch, &gpu) == LB_OK)
        status = lb_rules_add_arch(stand_in->rules, pass->arch);
    if (status == LB_OK)
        status = edit_file(&job, stand_in->rules, &options, &pass->errors.reporter);
    stand_in->pass = NULL;
    pass->edits = job.result.edits;
    add_status(pass, status);
}

/* Notes and warnings tell of edits and repairs as made. So they are logged only if the file that
 * the build goes on with has those edits, and only once. */
static bool should_log_all(const struct pass *pass)
{
    if (pass->status != LB_OK)
        return false;
    if (pass->edits > 0)
        return pass->output != NULL;
    return !pass->is_repeat || (pass->arch && strcmp(pass->arch, pass->target) != 0);
}

int pass_end(struct stand_in *stand_in, struct pass *pass, bool show_errors)
{
    const struct held *entry = should_log_all(pass) ? &pass->logged_all : &pass->logged_errors;
    const bool is_logged = append_to_log(stand_in->settings.log, &entry->text, stand_in->reporter);

    if (pass->status == LB_OK)
        print_text(&pass->warnings.text, stderr);
    if (show_errors)
        print_text(&pass->errors.text, stderr);
    lbi_buf_free(&pass->errors.text);
    lbi_buf_free(&pass->warnings.text);
    lbi_buf_free(&pass->logged_errors.text);
    lbi_buf_free(&pass->logged_all.text);
    return is_logged ? (int)exit_status_of(pass->status) : EXIT_TROUBLE;
}

int pass_run(struct stand_in *stand_in, struct pass *pass)
{
    pass_begin(stand_in, pass);
    return pass_end(stand_in, pass, true);
}

int refuse(struct stand_in *stand_in, const char *file, const char *message)
{
    struct pass refused = {.status = LB_ERR_INPUT};

    hold_messages(&refused, stand_in->reporter);
    report(&refused.errors.reporter, LB_ERROR, "unsupported", file, "%s", message);
    return pass_end(stand_in, &refused, true);
}
