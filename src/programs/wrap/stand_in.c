/* Small things that every stand-in needs. */
#include "programs/wrap/stand_in.h"

#include <unistd.h>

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

void remove_failed_output(const char *path)
{
    if (path && path_is_regular_file(path) && access(path, W_OK) == 0)
        unlink(path);
}
