/* Small things that every stand-in needs. */
#include "programs/wrap/stand_in.h"

#include <unistd.h>

#include "base/text.h"

bool check_log_is_not(const struct stand_in *stand_in, const char *path)
{
    const char *log = stand_in->settings.log;

    if (!log || !path || !output_path_hits(log, path))
        return true;
    return report_usage(stand_in->reporter,
                        "the log '%s' is an input or output of this compile; name another file",
                        log);
}

static struct words unchanged_command(const struct stand_in *stand_in, const char *program)
{
    struct words command = {0};

    words_add(&command, program);
    words_add_all(&command, stand_in->argv + 1);
    return command;
}

int run_unchanged(const struct stand_in *stand_in, const char *program)
{
    struct words command = unchanged_command(stand_in, program);
    const int status = spawn_run(stand_in->reporter, command.list, NULL);

    words_free(&command);
    return status;
}

int become_unchanged(const struct stand_in *stand_in, const char *program)
{
    struct words command = unchanged_command(stand_in, program);
    const int status = spawn_become(stand_in->reporter, program, command.list);

    words_free(&command);
    return status;
}

void print_text(const struct buf *text, FILE *stream)
{
    (void)fwrite(buf_slice(text).data, 1, text->length, stream);
    (void)fflush(stream);
}

/* A backslash stands before a quote or a backslash. In its line markers, clang also writes each
 * byte that is not printable ASCII as three octal digits. */
char *take_quoted(struct slice *rest)
{
    struct buf plain = new_buf();

    while (rest->length > 0 && rest->data[0] != '"') {
        const bool is_escaped = rest->length > 1 && slice_take_prefix(rest, "\\");
        uint64_t code = 0;
        const bool is_octal =
            is_escaped && rest->length >= 3 && lbi_text_digits(slice_head(*rest, 3), 8, &code);

        lbi_buf_append_le(&plain, is_octal ? code : rest->data[0], 1);
        *rest = slice_from(*rest, is_octal ? 3 : 1);
    }
    char *text = string_of(buf_slice(&plain));
    lbi_buf_free(&plain);
    return text;
}

void remove_failed_output(const char *path)
{
    if (path && path_is_regular_file(path) && access(path, W_OK) == 0)
        unlink(path);
}
