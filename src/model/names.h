/* The names of one kernel. They are demangled only when asked for. */
#ifndef LB_MODEL_NAMES_H
#define LB_MODEL_NAMES_H

#include "base/buf.h"

struct names {
    struct buf symbol;
    struct buf full; /* "app::gemm<float, 128>" */
    struct buf bare; /* "app::gemm" */
    bool demangled;
    bool unreadable; /* mangled, but only the leading "ns::name" could be read */
    char label[208];
};

struct names lbi_names_new(struct lb_ctx *ctx);
void lbi_names_free(struct names *names);
bool lbi_names_set(struct names *names, struct slice symbol);
bool lbi_symbol_is_mangled(struct slice symbol);
/* Fills `full`. For a plain symbol that is the symbol. */
void lbi_names_demangle(struct names *names);
/* The name without any template arguments or ABI tags. */
struct slice lbi_names_bare(struct names *names);
/* The demangled name, cut to a length that suits a message. */
const char *lbi_names_label(struct names *names);

#endif
