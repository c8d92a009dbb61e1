/* Writes a file in whole units of 64 KiB. The kernel caches a file in large pieces only if writes
 * start and end on their boundaries, which is worth more than a copy of each write's remainder. */
#ifndef LB_PROGRAMS_CLI_UNIT_WRITER_H
#define LB_PROGRAMS_CLI_UNIT_WRITER_H

#include <sys/types.h>

#include "launchbounds.h"

enum { WRITE_UNIT = 64 << 10 };

struct unit_writer {
    int fd;
    char *waiting; /* what does not fill a unit */
    size_t waiting_length;
};

/* A writer that has not been started writes everything at once. */
void unit_writer_start(struct unit_writer *writer);
void unit_writer_free(struct unit_writer *writer);

/* These return 0 or an errno value. */
int unit_writer_write(struct unit_writer *writer, const struct lb_span *spans, size_t count);
/* Writes a part of the file `source`. */
int unit_writer_copy(struct unit_writer *writer, int source, off_t offset, size_t length);
int unit_writer_flush(struct unit_writer *writer);

#endif
