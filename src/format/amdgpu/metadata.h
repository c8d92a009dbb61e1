/* The metadata of AMDGPU kernels, in its two encodings. Private to amdgpu/. */
#ifndef LB_FORMAT_AMDGPU_METADATA_H
#define LB_FORMAT_AMDGPU_METADATA_H

#include "base/arena.h"
#include "base/splice.h"
#include "format/amdgpu/descriptor.h"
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
    struct table descriptor_numbers; /* by the same symbols */
    struct buf descriptors;          /* struct descriptor */
    struct siblings siblings;
    bool any_may_call;            /* there is a call that cannot be told to be one kernel's */
    struct descriptor descriptor; /* the current kernel's */
};

/* What the note records about a kernel's code, beside its bounds. */
enum resource {
    RESOURCE_VGPRS,
    RESOURCE_SGPRS,
    RESOURCE_LDS,
    RESOURCE_WAVE_SIZE,
    RESOURCE_WGP_MODE,
    RESOURCE_SPILLS,
    RESOURCE_SCALAR_SPILLS,
    RESOURCE_AGPRS,
    RESOURCE_STACK,
    RESOURCE_DYNAMIC_STACK,
    RESOURCE_UNIFORM_GROUPS
};

struct resource_key {
    enum resource resource;
    const char *name;
    const char *v2_name; /* under CodeProps; NULL if v2 does not record it */
    bool decides_occupancy;
};

/* In the order in which they are to be set. NULL past the last. */
const struct resource_key *lbi_metadata_resource_key(size_t index);
void lbi_metadata_set_resource(struct lb_kernel *kernel, enum resource resource, uint64_t value);

struct metadata lbi_metadata_new(struct run *run, struct module module);
void lbi_metadata_free(struct metadata *metadata);
/* Takes "gfx90a:xnack-", alone or at the end of a target id. */
void lbi_metadata_set_arch(struct metadata *metadata, struct slice target);
/* The same from code object v2's ISA version, in which 8,0,3 is gfx803. */
void lbi_metadata_set_v2_isa(struct metadata *metadata, uint64_t major, uint64_t minor,
                             uint64_t stepping);
/* The descriptor of the kernel `symbol`, to be filled in before its metadata is read, and valid
 * until the next is added. `symbol` has no ".kd", and must outlive `metadata`. NULL when out of
 * memory. */
struct descriptor *lbi_metadata_add_descriptor(struct metadata *metadata, struct slice symbol);
/* NULL if there is none. */
struct descriptor *lbi_metadata_find_descriptor(const struct metadata *metadata,
                                                struct slice symbol);
/* `name` and `descriptor` are the values of .name and .symbol; either may be empty.
 * Both must outlive `metadata`. */
bool lbi_metadata_start_kernel(struct metadata *metadata, struct lb_kernel *kernel,
                               struct slice name, struct slice descriptor, struct lb_location at);
/* After its bounds and resources have been read. */
bool lbi_metadata_decide(struct metadata *metadata, struct lb_kernel *kernel);
/* Reports the kernel `symbol` if no metadata describes it. Returns whether it did. */
bool lbi_metadata_report_if_missing(struct metadata *metadata, struct slice symbol);
/* In v2 the metadata is optional. Without it a kernel has no bounds, and can be given none. */
bool lbi_metadata_show_v2_kernel(struct metadata *metadata, struct slice name,
                                 struct lb_location place);
/* Reports metadata that is not for HSA. Returns false. */
bool lbi_metadata_refuse_foreign(const struct metadata *metadata, struct lb_location at,
                                 bool is_pal);

/* Each appends the edited payload to `edited`, but only if something changes. */
bool lbi_metadata_rewrite_msgpack(struct metadata *metadata, struct slice payload,
                                  struct buf *edited);
bool lbi_metadata_rewrite_yaml(struct metadata *metadata, struct slice payload, struct buf *edited);

#endif
