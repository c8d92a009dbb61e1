/* The metadata of AMDGPU kernels, in its two encodings. Private to amdgpu/. */
#ifndef LB_FORMAT_AMDGPU_METADATA_H
#define LB_FORMAT_AMDGPU_METADATA_H

#include "base/arena.h"
#include "base/splice.h"
#include "run/run.h"

struct metadata {
    struct run *run;
    struct module module;
    struct lb_location origin; /* of the payload's first byte */
    struct splice edits;       /* of the current payload */
    bool is_assembly;
    bool in_macro; /* assembly only */

    /* The symbol of each kernel that was seen, without ".kd". */
    struct arena strings; /* for those that do not stand in the input as they are */
    struct table described;
};

/* A value that the note records and that occupancy needs. */
struct resource_key {
    const char *name, *v2_name;
    size_t field; /* in struct resources */
};

enum { RESOURCE_KEY_COUNT = 5 };
const struct resource_key *lbi_metadata_resource_key(size_t index);
void lbi_metadata_set_resource(struct lb_kernel *kernel, const struct resource_key *key,
                               uint64_t value);

struct metadata lbi_metadata_new(struct run *run, struct module module);
void lbi_metadata_free(struct metadata *metadata);
/* Takes "gfx90a:xnack-", alone or at the end of a target id. */
void lbi_metadata_set_arch(struct metadata *metadata, struct slice target);
/* `name` and `descriptor` are the values of .name and .symbol; either may be empty.
 * Both must outlive `metadata`. */
bool lbi_metadata_start_kernel(struct metadata *metadata, struct lb_kernel *kernel,
                               struct slice name, struct slice descriptor, struct lb_location at);
/* Reports the kernel `symbol` if no metadata describes it. Returns whether it did. */
bool lbi_metadata_report_if_missing(struct metadata *metadata, struct slice symbol);
/* Reports metadata that is not for HSA. Returns false. */
bool lbi_metadata_refuse_foreign(const struct metadata *metadata, struct lb_location at,
                                 bool is_pal);

/* Each appends the edited payload to `edited`, but only if something changes. */
bool lbi_metadata_rewrite_msgpack(struct metadata *metadata, struct slice payload,
                                  struct buf *edited);
bool lbi_metadata_rewrite_yaml(struct metadata *metadata, struct slice payload, struct buf *edited);

#endif
