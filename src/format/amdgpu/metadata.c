#include "format/amdgpu/metadata.h"

#include <stdio.h>

#include "base/text.h"
#include "run/module.h"

const struct resource_key *lbi_metadata_resource_key(size_t index)
{
    static const struct resource_key keys[RESOURCE_KEY_COUNT] = {
        {".vgpr_count", "NumVGPRs", offsetof(struct resources, registers)},
        {".sgpr_count", "NumSGPRs", offsetof(struct resources, scalar_registers)},
        {".group_segment_fixed_size", "GroupSegmentFixedSize",
         offsetof(struct resources, shared_bytes)},
        {".wavefront_size", "WavefrontSize", offsetof(struct resources, wave_size)},
        {".workgroup_processor_mode", "", offsetof(struct resources, cu_mode)},
    };
    return &keys[index];
}

void lbi_metadata_set_resource(struct lb_kernel *kernel, const struct resource_key *key,
                               uint64_t value)
{
    /* The note records WGP mode, which is the default. */
    const uint32_t stored = key->field == offsetof(struct resources, cu_mode)
                                ? value == 0
                                : (uint32_t)smaller(value, UINT32_MAX);
    memcpy((uint8_t *)&kernel->resources + key->field, &stored, sizeof stored);
}

struct metadata lbi_metadata_new(struct run *run, struct module module)
{
    return (struct metadata){.run = run,
                             .module = module,
                             .edits = lbi_splice_new(run->ctx),
                             .strings = {.ctx = run->ctx},
                             .described = {.ctx = run->ctx}};
}

void lbi_metadata_free(struct metadata *metadata)
{
    lbi_splice_free(&metadata->edits);
    lbi_table_free(&metadata->described);
    lbi_arena_free(&metadata->strings);
}

void lbi_metadata_set_arch(struct metadata *metadata, struct slice target)
{
    struct slice arch = slice_from(target, lbi_text_search(target, 0, "gfx"));

    /* Code object v3 wrote "gfx900+xnack". */
    if (slice_find(arch, 0, ':') == arch.length)
        arch.length = slice_find(arch, 0, '+');
    if (arch.length > 0)
        (void)snprintf(metadata->module.arch, sizeof metadata->module.arch, "%.*s",
                       SLICE_ARGS(arch));
}

bool lbi_metadata_start_kernel(struct metadata *metadata, struct lb_kernel *kernel,
                               struct slice name, struct slice descriptor, struct lb_location at)
{
    if (slice_ends(descriptor, ".kd") || slice_ends(descriptor, "@kd"))
        descriptor.length -= 3;
    if (descriptor.length == 0)
        descriptor = name;
    if (descriptor.length == 0)
        return diag_fail(metadata->run->ctx, DIAG_MALFORMED, at,
                         "a kernel in the metadata has no name");
    return lbi_table_put(&metadata->described, descriptor, 0) &&
           lbi_run_start_kernel(metadata->run, kernel, &metadata->module,
                                name.length > 0 ? name : descriptor, at);
}

bool lbi_metadata_report_if_missing(struct metadata *metadata, struct slice symbol)
{
    return lbi_table_get(&metadata->described, symbol) == NO_INDEX &&
           lbi_module_check_missing_note(metadata->run, symbol);
}

bool lbi_metadata_refuse_foreign(const struct metadata *metadata, struct lb_location at,
                                 bool is_pal)
{
    return diag_fail(
        metadata->run->ctx, DIAG_UNSUPPORTED, at,
        "this is %s; only HSA code (amdgcn-amd-amdhsa) records launch bounds in its metadata",
        is_pal ? "PAL graphics code (amdpal)" : "Mesa or other non-HSA code");
}
