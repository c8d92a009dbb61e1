/* Tells an input's kind from its content. */
#ifndef LB_PROCESS_DETECT_H
#define LB_PROCESS_DETECT_H

#include "format/container/kinds.h"
#include "format/format.h"

/* Something that we can name, but not read. */
struct unreadable {
    const char *description; /* continues "the input is " */
    const char *advice;
    bool is_empty;
    bool is_plain_text;   /* so it is no compiler's output */
    const char *gpu_code; /* for a host file, in place of advice: continues "its GPU code " */
    /* One of these two tells it. */
    const char *magic;
    bool (*recognise)(struct slice bytes);
    /* For a kind that can be GPU code: whether this one is. */
    bool (*has_kernels)(struct slice head);
};

/* Exactly one of the three pointers is set. */
struct kind {
    const struct format *format;
    const struct container_kind *container;
    const struct unreadable *unreadable;

    const char *description;
    enum lb_vendor vendor;
};

struct kind lbi_detect_bytes(struct slice bytes);
/* The stream then holds the whole input, unless its format streams or is not for `vendor`. */
bool lbi_detect_stream(struct stream *stream, enum lb_vendor vendor, struct kind *kind);
/* For a file that a search found: whether its start shows that it is no GPU code. Data files are
 * huge, so the rest is not read. */
bool lbi_detect_other_file(struct stream *stream, bool *is_other);
/* For the name of a host's bitcode that registers GPU code: whether it is only a by-product. */
bool lbi_detect_saved_host_bitcode(struct slice path);

#endif
