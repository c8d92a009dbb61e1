/* Tells an input's kind from its content. */
#ifndef LB_PROCESS_DETECT_H
#define LB_PROCESS_DETECT_H

#include "base/stream.h"

enum kind {
    KIND_UNKNOWN,
    KIND_EMPTY,
    KIND_PTX,
    KIND_CUBIN,
    KIND_FATBIN,
    KIND_CODE_OBJECT,
    KIND_ASSEMBLY,
    KIND_IR,
    KIND_BITCODE,
    KIND_BUNDLE,
    KIND_OFFLOAD,
    KIND_HOST,
    KIND_ARCHIVE,
    KIND_THIN_ARCHIVE,
    KIND_UTF16
};

struct lbi_kind_traits {
    const char *description;
    enum lb_vendor vendor;
    bool readable;
    /* What to do in place of editing it, or of reading it; NULL if it takes every edit. */
    const char *advice;
};

const struct lbi_kind_traits *lbi_kind_traits(enum kind kind);
enum kind lbi_detect_bytes(struct slice bytes);
/* Unless the kind is PTX, or one that `vendor` does not read, the stream then holds the whole
 * input. */
bool lbi_detect_stream(struct stream *stream, enum lb_vendor vendor, enum kind *kind);

#endif
