/* PTX, rewritten as a stream in constant memory. */
#ifndef LB_FORMAT_PTX_PTX_H
#define LB_FORMAT_PTX_PTX_H

#include "base/sink.h"
#include "base/stream.h"
#include "model/calls.h"
#include "run/run.h"

enum guess lbi_ptx_guess(struct slice head, bool complete);
bool lbi_ptx_recognise(struct slice text);
/* The first architecture that follows ".target", within `head`; empty if there is none. */
struct slice lbi_ptx_find_target(struct slice head);
bool lbi_ptx_confirm(struct slice head);
bool lbi_ptx_rewrite(struct run *run, struct module module, struct stream *stream,
                     struct sink *sink);
void lbi_ptx_read_calls(struct lb_calls *calls, struct slice text);

#endif
