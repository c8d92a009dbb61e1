#include "programs/cli/report.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/json.h"

enum { MESSAGE_BYTES = 4096, PROGRESS_MILLISECONDS = 100 };

static const char *const severity_names[] = {
    [LB_NOTE] = "note", [LB_WARNING] = "warning", [LB_ERROR] = "error"};

struct reporter reporter_new(const char *program, const struct advice *advice)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *term = getenv("TERM");
    struct reporter reporter = {.program = program, .advice = advice};

    reporter.is_terminal = isatty(STDERR_FILENO) && !(term && strcmp(term, "dumb") == 0);
    reporter.colour = reporter.is_terminal && !(no_colour && no_colour[0]);
    return reporter;
}

/* One call per line, so that the messages of a parallel make do not mix. */
static void print_diag_line(const struct reporter *reporter, const struct lb_diag *diag,
                            bool with_id)
{
    static const char *const colours[] = {
        [LB_NOTE] = "\033[1;36m", [LB_WARNING] = "\033[1;35m", [LB_ERROR] = "\033[1;31m"};
    const char *bold = reporter->colour ? "\033[1m" : "";
    const char *plain = reporter->colour ? "\033[0m" : "";
    const char *severity_style = reporter->colour ? colours[diag->severity] : "";
    const char *message_style = diag->severity == LB_NOTE ? "" : bold;
    char place[8192];
    char advised[MESSAGE_BYTES];
    char id[64] = "";

    if (lb_location_format(diag->location, place, sizeof place) == 0)
        (void)snprintf(place, sizeof place, "%s", reporter->program);
    if (with_id)
        (void)snprintf(id, sizeof id, " [%s]", diag->id);
    const char *message = advice_add(reporter->advice, diag, advised, sizeof advised);
    char line[sizeof place + sizeof advised + sizeof id + 64];
    (void)snprintf(line, sizeof line, "%s%s: %s%s:%s %s%s%s%s\n", bold, place, severity_style,
                   severity_names[diag->severity], plain, message_style, message, plain, id);
    if (reporter->held)
        lbi_buf_append_text(reporter->held, line);
    else
        (void)fputs(line, stderr);
}

static void add_place_and_message(const struct reporter *reporter, json_t *object,
                                  const struct lb_diag *diag)
{
    const struct lb_location *at = diag->location;
    char advised[MESSAGE_BYTES];

    record_set(object, "file", json_text(at->file));
    record_set(object, "member", json_text(at->member));
    record_set(object, "line", json_number_if(at->line > 0, at->line));
    record_set(object, "column", json_number_if(at->line > 0 && at->column > 0, at->column));
    record_set(object, "offset", json_number_if(at->has_offset, at->offset));
    record_set(object, "message",
               json_text(advice_add(reporter->advice, diag, advised, sizeof advised)));
}

static void print_json(struct reporter *reporter, const struct lb_diag *diag)
{
    json_t *record = record_new("diagnostic");

    record_set(record, "severity", json_text(severity_names[diag->severity]));
    record_set(record, "id", json_text(diag->id));
    add_place_and_message(reporter, record, diag);
    json_t *notes = record_set(record, "notes", json_array());
    for (const struct lb_diag *note = diag->next_note; note; note = note->next_note)
        add_place_and_message(reporter, record_append(notes, json_object()), note);
    record_print(record);
}

static void print_diag(struct reporter *reporter, const struct lb_diag *diag)
{
    if (strcmp(diag->id, "no-match") == 0)
        reporter->saw_no_match = true;
    if (diag->severity != LB_NOTE && strcmp(diag->id, "skipped-member") == 0)
        reporter->saw_skipped_code = true;
    if (reporter->quiet && diag->severity != LB_ERROR)
        return;
    reporter->printed++;
    report_progress_clear(reporter);
    if (reporter->json) {
        print_json(reporter, diag);
        return;
    }
    for (const struct lb_diag *part = diag; part; part = part->next_note)
        print_diag_line(reporter, part, part == diag);
}

void report_diag(void *user, const struct lb_diag *diag)
{
    struct reporter *reporter = user;
    const struct io_cause *cause = &reporter->io_cause;
    const struct lb_location at = {.file = cause->file};
    const struct lb_diag explained = {
        .severity = LB_ERROR, .id = cause->id, .message = cause->message, .location = &at};

    if (cause->id && strcmp(diag->id, "io") == 0) {
        diag = &explained;
        report_forget_io_cause(reporter);
    }
    for (; reporter; reporter = reporter->also)
        print_diag(reporter, diag);
}

PRINTF_LIKE(2, 0)
static void format_message(char message[MESSAGE_BYTES], const char *format, va_list arguments)
{
    char raw[MESSAGE_BYTES];

    (void)vsnprintf(raw, sizeof raw, format, arguments);
    lb_escape(raw, message, MESSAGE_BYTES);
}

void report(struct reporter *reporter, enum lb_severity severity, const char *id, const char *file,
            const char *format, ...)
{
    const struct lb_location at = {.file = file};
    char message[MESSAGE_BYTES];
    va_list arguments;

    va_start(arguments, format);
    format_message(message, format, arguments);
    va_end(arguments);
    report_diag(reporter, &(struct lb_diag){
                              .severity = severity, .id = id, .message = message, .location = &at});
}

void report_set_io_cause(struct reporter *reporter, const char *id, const char *file,
                         const char *format, ...)
{
    /* The error follows at once, so no two causes are ever waiting. */
    static char message[MESSAGE_BYTES];
    va_list arguments;

    reporter->io_cause = (struct io_cause){id, file, message};
    va_start(arguments, format);
    format_message(message, format, arguments);
    va_end(arguments);
}

void report_forget_io_cause(struct reporter *reporter)
{
    reporter->io_cause.id = NULL;
}

void report_io(struct reporter *reporter, const char *file, const char *action)
{
    report(reporter, LB_ERROR, "io", file, "cannot %s: %s", action, strerror(errno));
}

void report_progress(struct reporter *reporter, const char *what, uint64_t done, uint64_t total)
{
    struct timespec *last = &reporter->last_progress;
    struct timespec now;
    char name[56];

    if (!reporter->is_terminal || reporter->quiet || total == 0)
        return;
    if (clock_gettime(CLOCK_MONOTONIC, &now) != 0)
        return;
    if (last->tv_sec == 0 && last->tv_nsec == 0)
        *last = now;
    const int64_t elapsed =
        (now.tv_sec - last->tv_sec) * 1000 + (now.tv_nsec - last->tv_nsec) / 1000000;
    if (elapsed < PROGRESS_MILLISECONDS)
        return;
    *last = now;
    lb_escape(what, name, sizeof name);
    (void)fflush(stdout);
    (void)fprintf(stderr, "\r\033[K%s: %u%%", name, (unsigned)(done * 100 / total));
    reporter->progress_shown = true;
}

void report_reading(void *user, uint64_t done, uint64_t total)
{
    struct reporter *reporter = user;

    report_progress(reporter, reporter->reading, done, total);
}

void report_progress_clear(struct reporter *reporter)
{
    if (reporter->progress_shown)
        (void)fputs("\r\033[K", stderr);
    reporter->progress_shown = false;
}

int report_finish(struct reporter *reporter, enum exit_status status)
{
    report_progress_clear(reporter);
    reporter->json = false;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return (int)status;
    report_io(reporter, "<stdout>", "write");
    return EXIT_TROUBLE;
}
