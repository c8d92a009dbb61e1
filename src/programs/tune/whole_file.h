/* Reads a regular file into memory. */
#ifndef LB_PROGRAMS_TUNE_WHOLE_FILE_H
#define LB_PROGRAMS_TUNE_WHOLE_FILE_H

#include "base/buf.h"
#include "programs/cli/report.h"

/* Appends all of `fd`, from its start. `name` is for messages. */
bool whole_file_read(struct reporter *reporter, const char *name, int fd, struct buf *out);

#endif
