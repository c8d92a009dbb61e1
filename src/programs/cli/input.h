/* A file or standard input, as the library reads it. */
#ifndef LB_PROGRAMS_CLI_INPUT_H
#define LB_PROGRAMS_CLI_INPUT_H

#include <sys/stat.h>

#include "base/slice.h"
#include "programs/cli/report.h"

struct input {
    const char *name;
    struct reporter *reporter;
    int fd;
    struct stat status; /* when it was opened */
    bool is_whole_file; /* a regular file, read from its start */
    void *mapping;
    /* Set where what is read piles up, in memory or in a file. A pipe or device may never end, so
     * only so much is then taken from it. */
    bool is_kept;
    uint64_t bytes_read;
};

/* "-" is standard input. With `exclusive`, waits for other runs that replace the same file.
 * Reports its own failure; close the input either way. */
bool input_open(struct input *input, struct reporter *reporter, const char *path, bool exclusive);
/* Copies a pipe of text or bitcode to a scratch file, so that it can be read more than once. */
bool input_make_seekable(struct input *input);
void input_close(struct input *input);
/* Valid until the input is closed. A whole file is read from its start again. */
struct lb_input input_for_library(struct input *input);

/* Lends all of the input to `use`; or, of a pipe, a little more than `limit` bytes. */
enum lb_status input_use_whole(struct input *input, size_t limit,
                               enum lb_status (*use)(void *user, const char *name,
                                                     struct slice bytes),
                               void *user);

/* Takes the status of the call that read the input. If someone wrote to the file meanwhile, what
 * was read may be a mix of old and new: reports that, and returns LB_ERR_IO. */
enum lb_status input_confirm(const struct input *input, enum lb_status status);
/* For a callback that failed: if someone wrote to the file, makes that the cause. */
void input_blame_change(const struct input *input);

#endif
