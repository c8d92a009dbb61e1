/* Reads an input's bytes, and unpacks them if they are gzip. zlib's own gzread would pass over
 * whatever follows the gzip data, such as a second trace that was appended as plain text. */
#ifndef LB_PROGRAMS_LAUNCHES_UNPACKER_H
#define LB_PROGRAMS_LAUNCHES_UNPACKER_H

#include "programs/cli/input.h"

struct unpacker;

/* NULL on failure, which has been reported. */
struct unpacker *unpacker_new(struct lb_ctx *ctx, struct input *input);
void unpacker_free(struct unpacker *unpacker);
bool unpacker_is_gzip(const struct unpacker *unpacker);
/* Fills the buffer. *count is less than `capacity` only at the end. */
bool unpacker_read(struct unpacker *unpacker, uint8_t *buffer, size_t capacity, size_t *count);

#endif
