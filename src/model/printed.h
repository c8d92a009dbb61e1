/* Names as demanglers and profilers print them. Ours are libiberty's, which are c++filt's. */
#ifndef LB_MODEL_PRINTED_H
#define LB_MODEL_PRINTED_H

#include "base/buf.h"

#define ANONYMOUS_NAMESPACE "(anonymous namespace)"
/* SYCL names a kernel after a type, and a demangler says this before it. */
#define TYPE_NAME_PREFIX "typeinfo name for "

/* The parts of "void app::fill<float>(float*, int) [clone .kd]". */
struct printed {
    struct slice return_type; /* may be empty */
    struct slice name;        /* may be a symbol */
    struct slice parameters;  /* without their parentheses */
    bool has_parameters;
};

struct printed lbi_printed_split(struct slice text);

enum spelled_by { SPELLED_BY_US, SPELLED_BY_OTHERS };

/* Appends a name, or a list of parameters, in our spelling. Wildcards and backslashes pass through.
 * Returns whose spelling the text had. */
enum spelled_by lbi_printed_respell(struct slice text, struct buf *out);

/* The length of what `text` has at `at`, if it is an ABI tag such as "[abi:cxx11]"; otherwise 0. */
size_t lbi_printed_tag_length(struct slice text, size_t at);
/* The same for the namespace that nvcc makes up, from the file's path, for what is static. */
size_t lbi_printed_internal_length(struct slice text, size_t at);
/* The ')' for the '(' at `open`, or the length if there is none. */
size_t lbi_printed_find_close(struct slice text, size_t open);

/* Appends what all respelled forms of a name have in common, to look it up by: the text without
 * blanks, tags, nvcc's namespaces and all that is in parentheses. */
void lbi_printed_append_key(struct slice name, struct buf *out);

#endif
