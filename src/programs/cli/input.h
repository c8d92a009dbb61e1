/* A file or standard input, as the library reads it. */
#ifndef LB_PROGRAMS_CLI_INPUT_H
#define LB_PROGRAMS_CLI_INPUT_H

#include <sys/stat.h>

#include "programs/cli/report.h"

struct input {
    const char *name;
    int fd;
    struct stat status;
    bool is_whole_file; /* a regular file, read from its start */
    void *mapping;
};

/* "-" is standard input. With `exclusive`, waits for other runs that replace the same file.
 * Reports its own failure; close the input either way. */
bool input_open(struct input *input, struct reporter *reporter, const char *path, bool exclusive);
/* Takes over `fd`, and reads it from its start. */
bool input_adopt(struct input *input, struct reporter *reporter, const char *name, int fd);
/* Copies a pipe to a scratch file, so that it can be read more than once. */
bool input_make_seekable(struct input *input, struct reporter *reporter);
void input_close(struct input *input);
/* Valid until the input is closed. A whole file is read from its start again. */
struct lb_input input_for_library(struct input *input);

#endif
