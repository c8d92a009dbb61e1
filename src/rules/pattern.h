/* Patterns over kernel names. A pattern has up to two readings, and matches if either does: as a
 * glob over the symbol or our demangled name, and as a name pasted from a demangler or profiler. */
#ifndef LB_RULES_PATTERN_H
#define LB_RULES_PATTERN_H

#include "base/arena.h"
#include "model/names.h"

/* The second reading. In "void k<const float *>(T1)" the star is a pointer, and no wildcard. */
struct pasted_name {
    struct slice name; /* respelled; NULL if this reading would add nothing to the first */
    struct slice key;  /* of the name; for a glob, the name without its blanks */
    struct slice parameters;
    bool has_parameters;
    bool is_foreign; /* it was not in our spelling */
    bool is_glob;    /* it has a wildcard where no pointer can stand, as in "void k<*>(int)" */
};

struct pattern {
    const char *text;     /* as the user wrote it */
    struct slice compact; /* without blanks; if exact, without backslashes too */
    bool exact;           /* it has no wildcards */
    bool is_symbol;       /* `text` matches one symbol, byte for byte, and no demangled name */
    struct pasted_name pasted;
};

bool lbi_pattern_compile(struct arena *arena, struct lb_location at, struct slice text,
                         struct pattern *pattern);
bool lbi_pattern_for_symbol(struct arena *arena, struct lb_location at, struct slice symbol,
                            struct pattern *pattern);
/* False where the pattern can only match a symbol, so that nothing need be demangled. */
bool lbi_pattern_needs_names(const struct pattern *pattern);
bool lbi_pattern_matches(const struct pattern *pattern, struct names *names);
/* Whether it matches with no use of a wildcard. */
bool lbi_pattern_names(const struct pattern *pattern, struct names *names);
/* Whether it would depend on template arguments that could not be demangled. */
bool lbi_pattern_needs_unreadable_part(const struct pattern *pattern, struct names *names);

/* What the pattern says of the name alone, without blanks. */
static inline struct slice pattern_name(const struct pattern *pattern)
{
    return pattern->pasted.name.data ? pattern->pasted.key : pattern->compact;
}

static inline bool has_template_arguments(struct slice name)
{
    return slice_find(name, 0, '<') < name.length;
}

#endif
