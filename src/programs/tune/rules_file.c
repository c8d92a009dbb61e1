#include "programs/tune/rules_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "programs/cli/files.h"
#include "programs/cli/output.h"
#include "programs/tune/options.h"
#include "programs/tune/rules_merge.h"
#include "programs/tune/rules_text.h"
#include "programs/tune/whole_file.h"

struct checker {
    struct reporter *reporter;
    bool is_reading_input;
    bool has_error;
};

/* The input's own findings have been shown, or are none of the tuner's business. */
static void take_diag(void *user, const struct lb_diag *diag)
{
    struct checker *checker = user;

    if (diag->severity != LB_ERROR)
        return;
    const bool is_news = strcmp(diag->id, "breaks-launch") == 0 || strcmp(diag->id, "io") == 0;
    if (checker->is_reading_input && !is_news)
        return;
    checker->has_error = true;
    report_diag(checker->reporter, diag);
}

static enum lb_status check_against_input(struct tuner *tuner, struct lb_rules *rules,
                                          struct checker *checker)
{
    const struct lb_input input = input_for_library(&tuner->input);
    const struct lb_options options = {.size = sizeof options, .vendor = tuner->back_end->vendor};

    if (!options_select_kernels(tuner, rules))
        return LB_ERR_USAGE;
    checker->is_reading_input = true;
    const enum lb_status status = lb_process(rules, &input, NULL, &options, NULL);
    return status == LB_ERR_FINDING && !checker->has_error ? LB_OK : status;
}

/* The file's other rules may contradict a new one, or state a launch that it breaks. */
static enum lb_status check_text(struct tuner *tuner, struct slice text, bool against_input)
{
    const struct lb_input input = {
        .size = sizeof input, .name = tuner->rules_path, .data = text.data, .length = text.length};
    struct checker checker = {.reporter = tuner->reporter};
    struct lb_ctx *ctx = lb_ctx_new(take_diag, &checker);
    struct lb_rules *rules = lb_rules_new(ctx);
    enum lb_status status = rules ? lb_rules_read_yaml(rules, &input) : LB_ERR_MEMORY;

    if (status == LB_OK && against_input)
        status = check_against_input(tuner, rules, &checker);
    lb_rules_free(rules);
    lb_ctx_free(ctx);
    return status;
}

/* A device or pipe holds nothing to keep, and neither does a file that is not there yet. */
static bool has_old_text(const char *path)
{
    struct stat status;

    return !output_is_descriptor(path) && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* Close `file` either way. With `exclusive`, other tuners wait until then. */
static bool read_old_text(struct tuner *tuner, struct input *file, bool exclusive, struct buf *text)
{
    if (!has_old_text(tuner->rules_path))
        return true;
    if (!input_open(file, tuner->reporter, tuner->rules_path, exclusive))
        return false;
    if (!whole_file_read(tuner->reporter, tuner->rules_path, file->fd, text))
        return false;
    const enum lb_status status = check_text(tuner, buf_slice(text), false);
    if (status == LB_ERR_MEMORY)
        return report_no_memory(tuner->reporter);
    if (status != LB_OK)
        return report_usage(tuner->reporter,
                            "'%s' cannot be read as rules, so it is left as it is; mend it, or "
                            "name another file",
                            tuner->rules_path);
    return true;
}

/* A mistyped directory should not cost the whole search. */
static bool check_directory(const struct tuner *tuner)
{
    if (output_is_descriptor(tuner->rules_path) || access(tuner->rules_path, F_OK) == 0)
        return true;
    char *directory = path_beside(tuner->rules_path, ".");
    if (!directory)
        return report_no_memory(tuner->reporter);
    const bool ok = access(directory, W_OK) == 0;
    if (!ok)
        report_io(tuner->reporter, tuner->rules_path, "write in its directory");
    free(directory);
    return ok;
}

bool rules_file_check(struct tuner *tuner)
{
    struct input file = {.fd = -1};
    struct buf text = buf_new(tuner->memory);

    if (output_path_hits(tuner->rules_path, tuner->input_path))
        return report_usage(tuner->reporter, "--write-rules '%s' is the input; name another file",
                            tuner->rules_path);
    if (!check_directory(tuner))
        return false;
    bool ok = read_old_text(tuner, &file, false, &text);
    if (ok) {
        struct rules_text layout;
        ok = rules_text_read(&layout, tuner->memory, tuner->reporter, tuner->rules_path,
                             buf_slice(&text));
        rules_text_free(&layout);
    }
    input_close(&file);
    lbi_buf_free(&text);
    return ok;
}

static bool save(const struct tuner *tuner, const struct input *old, struct slice text)
{
    struct output output = {.reporter = tuner->reporter,
                            .path = tuner->rules_path,
                            .source = old->fd >= 0 ? old : NULL,
                            .replaces_source = old->fd >= 0};

    return output_save(&output, text);
}

static void report_counts(const struct tuner *tuner, const struct rule_counts *counts)
{
    char kept[32] = "";
    char removed[32] = "";
    const char *reason = "";

    if (counts->kept > 0)
        (void)snprintf(kept, sizeof kept, ", kept %zu", counts->kept);
    if (counts->removed > 0)
        (void)snprintf(removed, sizeof removed, ", removed %zu", counts->removed);
    if (counts->written == 0 && counts->impossible == 0)
        reason = ": every kernel is best as it stands";
    else if (counts->written == 0)
        reason = ": every kernel has a warning above, or is best as it stands";
    report(tuner->reporter, LB_NOTE, "edit", tuner->rules_path, "wrote %zu rule%s%s%s%s",
           counts->written, counts->written == 1 ? "" : "s", kept, removed, reason);
}

static enum exit_status merge_and_save(struct tuner *tuner, const struct input *old,
                                       struct slice old_text, struct buf *text)
{
    struct rule_counts counts = {0};

    if (!rules_merge(tuner, old_text, text, &counts))
        return EXIT_TROUBLE;
    const enum lb_status status = check_text(tuner, buf_slice(text), true);
    if (status == LB_ERR_FINDING) {
        report(
            tuner->reporter, LB_ERROR, "no-rule", tuner->rules_path,
            "the file is left as it is, since with the new rules it would have the errors above; "
            "name another file, or give this one with --rules to tune for its launches");
        return EXIT_FINDING;
    }
    if (status != LB_OK) {
        report(tuner->reporter, LB_ERROR, "io", tuner->rules_path,
               "the file is left as it is, since the new rules could not be checked: %s",
               lb_status_string(status));
        return EXIT_TROUBLE;
    }
    /* The run will fail for that, and a run that fails changes nothing. */
    if (tuner->reporter->lost_output)
        return EXIT_TROUBLE;
    /* A file that keeps its time rebuilds nothing. */
    const bool has_changed = !slice_equal(buf_slice(text), old_text);
    if (has_changed && !save(tuner, old, buf_slice(text)))
        return EXIT_TROUBLE;
    report_counts(tuner, &counts);
    return EXIT_CLEAN;
}

/* Several tuners may write one new file at once, and only a file that exists can be locked. Returns
 * whether it made the file; if it cannot, saving will say why. */
static bool make_if_missing(const char *path)
{
    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

    close_if_open(fd);
    return fd >= 0;
}

static bool is_empty_file(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && status.st_size == 0;
}

/* Tuning takes long enough for the file to have changed, so it is read only now. */
enum exit_status rules_file_write(struct tuner *tuner)
{
    struct input old = {.fd = -1};
    struct buf old_text = buf_new(tuner->memory);
    struct buf text = buf_new(tuner->memory);
    enum exit_status status = EXIT_TROUBLE;

    const bool is_new = make_if_missing(tuner->rules_path);
    if (read_old_text(tuner, &old, true, &old_text))
        status = merge_and_save(tuner, &old, buf_slice(&old_text), &text);
    if (status != EXIT_CLEAN && is_new && is_empty_file(tuner->rules_path))
        unlink(tuner->rules_path);
    input_close(&old);
    lbi_buf_free(&old_text);
    lbi_buf_free(&text);
    return status;
}
