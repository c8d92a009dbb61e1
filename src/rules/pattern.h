/* Patterns over kernel names: '*', '?' and backslash, with blanks ignored.
 * fnmatch would not do, because "k<float[4]>" must match itself. */
#ifndef LB_RULES_PATTERN_H
#define LB_RULES_PATTERN_H

#include "base/arena.h"
#include "model/names.h"

struct pattern {
    const char *text;     /* as the user wrote it */
    struct slice compact; /* without blanks; if exact, without backslashes too */
    bool exact;           /* no wildcards, so a hash table can find it */
    bool is_symbol;       /* `text` matches one symbol, byte for byte, and no demangled name */
    bool has_arguments;   /* holds a '<' */
};

bool lbi_glob_matches(struct slice glob, struct slice text);
bool lbi_pattern_compile(struct arena *arena, struct lb_location at, struct slice text,
                         struct pattern *pattern);
bool lbi_pattern_for_symbol(struct arena *arena, struct lb_location at, struct slice symbol,
                            struct pattern *pattern);
/* False where the pattern can only match a symbol, so that nothing need be demangled. */
bool lbi_pattern_needs_names(const struct pattern *pattern);
bool lbi_pattern_matches(const struct pattern *pattern, struct names *names);
/* Whether it would depend on template arguments that could not be demangled. */
bool lbi_pattern_needs_unreadable_part(const struct pattern *pattern, struct names *names);
/* Sets `out` to `name` as an exact pattern's `compact` would have it. */
bool lbi_name_compact(struct slice name, struct buf *out);

#endif
