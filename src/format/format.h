/* The interface of a format, and the table of all. A format only reads and splices: it declares
 * each kernel's bounds to the run, and carries out the decision that comes back. */
#ifndef LB_FORMAT_FORMAT_H
#define LB_FORMAT_FORMAT_H

#include "base/splice.h"
#include "base/stream.h"
#include "run/run.h"

struct format {
    const char *description; /* continues "the input is " */
    struct module module;    /* as far as it is known before the input is read */
    /* Text has no magic number, so it is tried last, in the order of the table. */
    bool is_text;
    bool (*recognise)(struct slice bytes);
    /* For text that was recognised, and that nobody named: whether it is surely GPU code. */
    bool (*confirm)(struct slice head);
    /* For a format that streams. `complete` says that the start of the input is also the whole. */
    enum guess (*guess)(struct slice head, bool complete);

    /* A format has one of these two. `rewrite` reads the whole module, and adds its edits to
     * `splice`. `stream` copies it to `sink` as it goes. */
    bool (*rewrite)(struct run *run, struct module module, struct slice bytes,
                    struct splice *splice);
    bool (*stream)(struct run *run, struct module module, struct stream *stream, struct sink *sink);
    /* Ends the output of a stream that failed, so that half a module cannot pass for a whole. */
    const char *failure_mark;

    const struct read_only *read_only; /* NULL if it takes every edit */
};

/* NULL past the last. */
const struct format *lbi_format_at(size_t index);
const struct format *lbi_format_of_ptx(void);

#endif
