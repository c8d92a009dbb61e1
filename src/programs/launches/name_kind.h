/* What a profiler has made of a kernel's name. */
#ifndef LB_PROGRAMS_LAUNCHES_NAME_KIND_H
#define LB_PROGRAMS_LAUNCHES_NAME_KIND_H

#include "base/slice.h"

enum name_kind {
    PLAIN_NAME,    /* "fill" or "fill.kd": a C kernel's symbol, or a C++ name that was cut down */
    MANGLED_NAME,  /* "_ZN3app4fillEPf" */
    DEMANGLED_NAME /* "app::fill(float *)" */
};

static inline enum name_kind name_kind_of(const char *name)
{
    const struct slice text = slice_of(name);

    if (strpbrk(name, ":<("))
        return DEMANGLED_NAME;
    if (slice_starts(text, "_Z") || slice_starts(text, "_R") || slice_starts(text, "__nv_static_"))
        return MANGLED_NAME;
    return PLAIN_NAME;
}

#endif
