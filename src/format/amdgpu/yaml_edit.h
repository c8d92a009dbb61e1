/* Splices entries of a YAML map, so that the comments and layout around them stay. */
#ifndef LB_FORMAT_AMDGPU_YAML_EDIT_H
#define LB_FORMAT_AMDGPU_YAML_EDIT_H

#include "base/document.h"
#include "base/splice.h"
#include "model/keys.h"

struct yaml_editor {
    struct slice text;
    struct splice *splice;
    bool is_v2; /* lists are written in brackets, and keys are not sorted */
};

/* Leaves `name` with `count` values, or removes it if that is 0. One value is a scalar. */
struct yaml_change {
    const char *name;
    const uint32_t *values;
    size_t count;
};

/* The maps within a kernel of code object v2, in the order in which LLVM writes them. NULL past the
 * last. */
const char *lbi_yaml_v2_group(size_t index);

/* Changes the entries of `map` or, unless `group` is NULL, of the map under that key.
 * There is one change for each key at most. The group comes with its first entry and goes with its
 * last. */
void lbi_yaml_edit_map(const struct yaml_editor *editor, const struct node *map, const char *group,
                       const struct yaml_change *changes, size_t count);

#endif
