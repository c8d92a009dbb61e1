#include "programs/wrap/messages.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "programs/cli/files.h"

static bool start_holding(struct held_text *held, const struct reporter *model)
{
    held->reporter = *model;
    if (!gathered_open(&held->text))
        return false;
    held->reporter.stream = held->text.stream;
    return true;
}

bool messages_start(struct messages *messages, struct reporter *model)
{
    *messages = (struct messages){0};
    if (!start_holding(&messages->errors, model) ||
        !start_holding(&messages->logged_errors, model) ||
        !start_holding(&messages->logged_all, model) || !start_holding(&messages->warnings, model))
        return report_no_memory(model);
    messages->errors.reporter.quiet = true;
    messages->errors.reporter.also = &messages->logged_errors.reporter;
    messages->logged_errors.reporter.quiet = true;
    messages->logged_errors.reporter.colour = false;
    messages->logged_errors.reporter.also = &messages->logged_all.reporter;
    messages->logged_all.reporter.colour = false;
    return true;
}

struct reporter *messages_reporter(struct messages *messages)
{
    return &messages->errors.reporter;
}

void messages_keep_warning(struct messages *messages, const struct lb_diag *warning)
{
    report_diag(&messages->warnings.reporter, warning);
}

static struct lb_span text_of(struct held_text *held)
{
    (void)fflush(held->reporter.stream);
    return (struct lb_span){held->text.data, held->text.length};
}

bool messages_log(struct messages *messages, const char *path, bool edits_stand,
                  struct reporter *reporter)
{
    const struct lb_span entry =
        text_of(edits_stand ? &messages->logged_all : &messages->logged_errors);

    if (!path || entry.length == 0)
        return true;
    const int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0)
        return report_errno(reporter, path, "write the log");
    /* One write, so that the entries of parallel runs do not mix. */
    const int error = write_fully(fd, &entry, 1);
    close(fd);
    if (error == 0)
        return true;
    errno = error;
    return report_errno(reporter, path, "write the log");
}

static void show(struct held_text *held)
{
    const struct lb_span text = text_of(held);

    if (text.length > 0)
        (void)fwrite(text.data, 1, text.length, stderr);
}

void messages_show_errors(struct messages *messages)
{
    show(&messages->errors);
}

void messages_show_warnings(struct messages *messages)
{
    show(&messages->warnings);
}

void messages_free(struct messages *messages)
{
    gathered_free(&messages->errors.text);
    gathered_free(&messages->logged_errors.text);
    gathered_free(&messages->logged_all.text);
    gathered_free(&messages->warnings.text);
}
