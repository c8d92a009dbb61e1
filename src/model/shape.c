#include "model/shape.h"

/* With cudaFuncAttributeNonPortableClusterSizeAllowed; AMDGPU's cluster ids have four bits. */
enum { MOST_CLUSTER_BLOCKS = 16 };

bool lbi_shape_breaks_launch(enum lb_key key, struct bound bound, const struct launch *launch)
{
    const uint64_t size = launch_size(launch, key);
    const struct bound shape = launch_shape(launch, key);

    if (!key_has_partner(key) || !bound_is_set(bound) || size == 0)
        return false;
    if (lbi_key(key)->role == ROLE_MAXIMUM)
        return size > lbi_bound_product(bound);
    return bound_is_set(shape) ? !bound_equal(shape, bound) : size != lbi_bound_product(bound);
}

bool lbi_shape_has_clusters(const struct module *module)
{
    const struct slice arch = slice_of(module->arch);

    if (module->vendor == LB_NVIDIA)
        return module->target.sm >= FIRST_CLUSTER_SM;
    /* LLVM's FeatureClusters. */
    return slice_starts(arch, "gfx125") || slice_starts(arch, "gfx12-5") ||
           slice_starts(arch, "gfx13");
}

const char *lbi_shape_why_refused(const struct module *module, const struct launch *launch)
{
    if (module->vendor == LB_NVIDIA && launch->block.dim[2] > MAX_BLOCK_DEPTH)
        return "a block has at most 64 threads in z";
    if (launch->cluster_blocks > 1 && !lbi_shape_has_clusters(module))
        return "that GPU has no clusters";
    if (launch->cluster_blocks > MOST_CLUSTER_BLOCKS)
        return "a cluster has at most 16 blocks";
    return NULL;
}
