/* PTX, rewritten as a stream in constant memory. */
#ifndef LB_FORMAT_PTX_PTX_H
#define LB_FORMAT_PTX_PTX_H

#include "base/sink.h"
#include "base/stream.h"
#include "run/run.h"

enum ptx_guess { PTX_NO, PTX_YES, PTX_ONLY_COMMENTS };

/* Judges the start of an input; `complete` says that it is also the whole. */
enum ptx_guess lbi_ptx_recognise(struct slice head, bool complete);
bool lbi_ptx_rewrite(struct run *run, struct stream *stream, struct sink *sink);

/* Ends the output of a failed run: half a module would otherwise assemble. It has
 * no quote and no comment mark, so it cannot close a string or comment that is open. */
#define PTX_FAILURE_LINE "\n#error launchbounds failed, so this PTX is incomplete\n"

#endif
