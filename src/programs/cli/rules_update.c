/* Locks a rules file, reads it, lets the program change it, and replaces it. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/limit.h"
#include "base/text.h"
#include "programs/cli/files.h"
#include "programs/cli/memory.h"
#include "programs/cli/output.h"
#include "programs/cli/rules.h"
#include "programs/cli/signals.h"

struct old_file {
    struct input input; /* not open for a new file, a device or a pipe */
    struct buf text, upgraded;
    struct rules_text parsed;
    char *made; /* the path of the empty file, if this run made it */
};

bool rules_load(struct input *input, struct buf *text)
{
    enum { CHUNK_BYTES = 64 << 10 };
    const struct lb_input source = input_for_library(input);

    for (ptrdiff_t count = 1; count > 0 && text->length <= LIMIT_DOCUMENT;) {
        lbi_buf_reserve(text, CHUNK_BYTES);
        count = source.read(source.user, text->data + text->length, CHUNK_BYTES);
        if (count < 0) {
            errno = (int)-count;
            return report_errno(input->reporter, input->name, "read");
        }
        text->length += (size_t)count;
    }
    return true;
}

static struct old_file old_file_new(void)
{
    return (struct old_file){.input.fd = -1, .text = new_buf(), .upgraded = new_buf()};
}

static void old_file_free(struct old_file *old)
{
    rules_text_free(&old->parsed);
    input_close(&old->input);
    lbi_buf_free(&old->text);
    lbi_buf_free(&old->upgraded);
    signals_remove_if_empty(NULL);
    free(old->made);
}

/* YAML has four more ways to end a line, and a splice of whole lines could lose a rule there. */
static bool has_odd_line_end(struct slice text)
{
    for (size_t at = slice_find(text, 0, '\r'); at < text.length;
         at = slice_find(text, at + 1, '\r'))
        if (slice_at(text, at + 1) != '\n')
            return true;
    return lbi_text_contains(text, "\xC2\x85") || lbi_text_contains(text, "\xE2\x80\xA8") ||
           lbi_text_contains(text, "\xE2\x80\xA9");
}

static bool parse(const struct rules_update *update, const struct buf *text,
                  struct rules_text *parsed)
{
    if (!rules_text_read(parsed, update->reporter, update->path, buf_slice(text)))
        return report_usage(update->reporter,
                            "'%s' cannot be read as rules, so it is left as it is; mend it, or "
                            "name another file",
                            update->path);
    if (has_odd_line_end(buf_slice(text)))
        return report_usage(update->reporter,
                            "cannot add to the rules in '%s', where a line ends with neither LF "
                            "nor CR LF; convert its line ends, or name another file",
                            update->path);
    if (parsed->is_in_brackets)
        return report_usage(update->reporter,
                            "cannot add to the rules in '%s', which stand in brackets; start each "
                            "with '- ' on a line of its own, or name another file",
                            update->path);
    return true;
}

static bool read_old(const struct rules_update *update, struct old_file *old)
{
    if (old->input.fd >= 0 && !rules_load(&old->input, &old->text))
        return false;
    if (!parse(update, &old->text, &old->parsed))
        return false;
    if (!rules_text_upgrade(&old->parsed, &old->upgraded))
        return true;
    rules_text_free(&old->parsed);
    return parse(update, &old->upgraded, &old->parsed);
}

static bool check_directory(const struct rules_update *update)
{
    if (output_is_descriptor(update->path) || access(update->path, F_OK) == 0)
        return true;
    char *directory = path_beside(update->path, ".");
    const bool ok = access(directory, W_OK) == 0;
    if (!ok)
        report_io(update->reporter, update->path, "write in its directory");
    free(directory);
    return ok;
}

bool rules_update_check(const struct rules_update *update)
{
    if (!path_is_regular_file(update->path))
        return check_directory(update);
    struct old_file old = old_file_new();
    const bool ok =
        input_open(&old.input, update->reporter, update->path, false) && read_old(update, &old);

    old_file_free(&old);
    return ok;
}

/* Several runs may write one new file at once, and only a file that exists can be locked. If it
 * cannot be made, saving will say why. */
static bool lock(const struct rules_update *update, struct old_file *old)
{
    if (output_is_descriptor(update->path))
        return true;
    if (access(update->path, F_OK) != 0) {
        char *target = path_follow_links(update->path);
        if (!target)
            return report_errno(update->reporter, update->path, "write");
        sigset_t saved;
        signals_hold(&saved);
        const int fd = open(target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        close_if_open(fd);
        if (fd >= 0)
            old->made = target;
        else
            free(target);
        signals_remove_if_empty(old->made);
        signals_release(&saved);
    }
    return !path_is_regular_file(update->path) ||
           input_open(&old->input, update->reporter, update->path, true);
}

static bool can_be_read(const struct rules_update *update, struct slice text)
{
    struct rules_text merged;
    const bool ok = rules_text_read(&merged, update->reporter, update->path, text);

    rules_text_free(&merged);
    if (!ok)
        report(update->reporter, LB_ERROR, "no-rule", update->path,
               "the file is left as it is, since with the new rules it would have the errors "
               "above; name another file");
    return ok;
}

static enum exit_status save(const struct rules_update *update, const struct old_file *old,
                             struct slice text)
{
    const bool has_old = old->input.fd >= 0;
    struct output output = {.reporter = update->reporter,
                            .path = update->path,
                            .source = has_old ? &old->input : NULL,
                            .replaces_source = has_old};

    /* A file that keeps its time rebuilds nothing. */
    if (slice_equal(text, buf_slice(&old->text)))
        return EXIT_CLEAN;
    if (!can_be_read(update, text))
        return EXIT_FINDING;
    return output_save(&output, text) ? EXIT_CLEAN : EXIT_TROUBLE;
}

static bool is_empty_file(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && status.st_size == 0;
}

enum exit_status rules_update_run(const struct rules_update *update)
{
    struct old_file old = old_file_new();
    struct buf text = new_buf();
    enum exit_status status = EXIT_TROUBLE;

    if (lock(update, &old) && read_old(update, &old))
        status = update->merge(update->user, &old.parsed);
    if (status == EXIT_CLEAN) {
        rules_text_write(&old.parsed, update->heading, &text);
        status = save(update, &old, buf_slice(&text));
    }
    if (status != EXIT_CLEAN && old.made && is_empty_file(old.made))
        unlink(old.made);
    old_file_free(&old);
    lbi_buf_free(&text);
    return status;
}
