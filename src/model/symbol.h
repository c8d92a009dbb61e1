/* What can be read from a symbol without demangling it. */
#ifndef LB_MODEL_SYMBOL_H
#define LB_MODEL_SYMBOL_H

#include "base/buf.h"

/* Under -rdc, nvcc puts "__nv_static_N_", N bytes and "_" before the symbol of a static kernel. */
struct slice lbi_symbol_without_prefix(struct slice symbol);
/* Under -fgpu-rdc, clang puts a hash of the file's path behind it. */
struct slice lbi_symbol_without_suffix(struct slice symbol);
/* Whether it starts as C++ and Rust symbols do. */
bool lbi_symbol_is_mangled(struct slice symbol);
/* Appends the length-prefixed components that start an Itanium name: "ns::gemm" for
 * "_ZN2ns4gemmI...". */
void lbi_symbol_append_leading_name(struct slice symbol, struct buf *out);
/* Appends the symbol with a '*' for each part that depends on the path of its source. */
void lbi_symbol_append_masked(struct slice symbol, struct buf *out);

#endif
