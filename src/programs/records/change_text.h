/* One difference between two builds of a kernel, in words. */
#ifndef LB_PROGRAMS_RECORDS_CHANGE_TEXT_H
#define LB_PROGRAMS_RECORDS_CHANGE_TEXT_H

#include "base/buf.h"

/* Appends a clause such as "spills rose from 0 to 4". It holds no text from the input. */
void change_text(const struct lb_change *change, struct buf *out);
/* Appends "it spills at k.cu:12 (40), k.cu:9 (8)", or the remark. `put` appends a file's name. */
void stack_text(const struct lb_stack_use *stack, void (*put)(struct buf *out, const char *text),
                struct buf *out);
/* The `put` for output that is escaped as a whole later. */
void put_plain(struct buf *out, const char *text);

#endif
