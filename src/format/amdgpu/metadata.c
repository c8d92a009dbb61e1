#include "format/amdgpu/metadata.h"

#include <stdio.h>

#include "base/text.h"
#include "run/module.h"

const struct resource_key *lbi_metadata_resource_key(size_t index)
{
    static const struct resource_key keys[] = {
        {RESOURCE_VGPRS, ".vgpr_count", "NumVGPRs", true},
        {RESOURCE_SGPRS, ".sgpr_count", "NumSGPRs", true},
        {RESOURCE_LDS, ".group_segment_fixed_size", "GroupSegmentFixedSize", true},
        {RESOURCE_WAVE_SIZE, ".wavefront_size", "WavefrontSize", true},
        {RESOURCE_WGP_MODE, ".workgroup_processor_mode", NULL, true},
        {RESOURCE_SPILLS, ".vgpr_spill_count", "NumSpilledVGPRs", false},
        {RESOURCE_SCALAR_SPILLS, ".sgpr_spill_count", "NumSpilledSGPRs", false},
        {RESOURCE_AGPRS, ".agpr_count", NULL, false},
        {RESOURCE_STACK, ".private_segment_fixed_size", "PrivateSegmentFixedSize", false},
        {RESOURCE_DYNAMIC_STACK, ".uses_dynamic_stack", "IsDynamicCallStack", false},
        {RESOURCE_UNIFORM_GROUPS, ".uniform_work_group_size", NULL, false},
    };
    return index < COUNT_OF(keys) ? &keys[index] : NULL;
}

void lbi_metadata_set_resource(struct lb_kernel *kernel, enum resource resource, uint64_t value)
{
    const uint32_t count = (uint32_t)smaller(value, UINT32_MAX);

    switch (resource) {
    case RESOURCE_VGPRS:
        kernel->resources.registers = count;
        break;
    case RESOURCE_SGPRS:
        kernel->resources.scalar_registers = count;
        break;
    case RESOURCE_LDS:
        kernel->resources.shared_bytes = count;
        break;
    case RESOURCE_WAVE_SIZE:
        kernel->resources.wave_size = count;
        break;
    case RESOURCE_WGP_MODE:
        kernel->resources.cu_mode = value == 0 ? 1 : 0;
        break;
    case RESOURCE_SPILLS:
        kernel->resources.spills = count;
        break;
    case RESOURCE_SCALAR_SPILLS:
        kernel->resources.scalar_spills = count;
        break;
    case RESOURCE_AGPRS:
        kernel->resources.accumulator_registers = count;
        break;
    case RESOURCE_STACK:
        kernel->resources.stack_bytes = count;
        break;
    case RESOURCE_DYNAMIC_STACK:
        /* The fixed size is then only a part of the stack. */
        if (value != 0)
            kernel->resources.stack_bytes = LB_NOT_RECORDED;
        break;
    case RESOURCE_UNIFORM_GROUPS:
        kernel->assumes_full_groups = value != 0;
        break;
    }
}

struct metadata lbi_metadata_new(struct run *run, struct module module)
{
    return (struct metadata){.run = run,
                             .module = module,
                             .edits = lbi_splice_new(run->ctx, run->file),
                             .strings = {.ctx = run->ctx},
                             .described = {.ctx = run->ctx},
                             .descriptor_numbers = {.ctx = run->ctx},
                             .descriptors = buf_new(run->ctx)};
}

void lbi_metadata_free(struct metadata *metadata)
{
    lbi_splice_free(&metadata->edits);
    lbi_table_free(&metadata->described);
    lbi_table_free(&metadata->descriptor_numbers);
    lbi_buf_free(&metadata->descriptors);
    lbi_siblings_free(&metadata->siblings);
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

void lbi_metadata_set_v2_isa(struct metadata *metadata, uint64_t major, uint64_t minor,
                             uint64_t stepping)
{
    /* Versions that are no processor of their own, as ROCr's loader maps them. Version 2 counted
     * gfx900 with XNACK as the next stepping. */
    static const struct {
        const char *version, *processor;
    } aliases[] = {{"gfx800", "gfx802"}, {"gfx804", "gfx803"}, {"gfx901", "gfx900"},
                   {"gfx903", "gfx902"}, {"gfx905", "gfx904"}, {"gfx907", "gfx906"}};
    struct module *module = &metadata->module;

    (void)snprintf(module->arch, sizeof module->arch, "gfx%" PRIu64 "%" PRIx64 "%" PRIx64, major,
                   minor, stepping);
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (strcmp(module->arch, aliases[i].version) == 0)
            (void)snprintf(module->arch, sizeof module->arch, "%s", aliases[i].processor);
}

struct descriptor *lbi_metadata_add_descriptor(struct metadata *metadata, struct slice symbol)
{
    const size_t number = BUF_COUNT(metadata->descriptors, struct descriptor);

    if (!lbi_buf_append_zeros(&metadata->descriptors, sizeof(struct descriptor)))
        return NULL;
    if (!lbi_table_put(&metadata->descriptor_numbers, symbol, number))
        return NULL;
    return &BUF_ITEMS(metadata->descriptors, struct descriptor)[number];
}

struct descriptor *lbi_metadata_find_descriptor(const struct metadata *metadata,
                                                struct slice symbol)
{
    const size_t number = lbi_table_get(&metadata->descriptor_numbers, symbol);

    return number == NO_INDEX ? NULL : &BUF_ITEMS(metadata->descriptors, struct descriptor)[number];
}

bool lbi_metadata_start_kernel(struct metadata *metadata, struct lb_kernel *kernel,
                               struct slice name, struct slice descriptor, struct lb_location at)
{
    if (slice_ends(descriptor, ".kd") || slice_ends(descriptor, "@kd"))
        descriptor.length -= strlen(".kd");
    if (descriptor.length == 0)
        descriptor = name;
    if (descriptor.length == 0)
        return diag_fail(metadata->run->ctx, DIAG_MALFORMED, at,
                         "a kernel in the metadata has no name");
    if (!lbi_table_put(&metadata->described, descriptor, 0))
        return false;
    if (!lbi_run_start_kernel(metadata->run, kernel, &metadata->module,
                              name.length > 0 ? name : descriptor, at))
        return false;
    metadata->siblings.symbols = &metadata->descriptor_numbers;
    kernel->siblings = &metadata->siblings;
    const struct descriptor *found = lbi_metadata_find_descriptor(metadata, descriptor);
    metadata->descriptor = found ? *found : (struct descriptor){0};
    if (metadata->any_may_call)
        metadata->descriptor.may_call = true;
    return true;
}

bool lbi_metadata_decide(struct metadata *metadata, struct lb_kernel *kernel)
{
    lbi_descriptor_apply(&metadata->descriptor, kernel);
    return lbi_run_decide(metadata->run, kernel);
}

bool lbi_metadata_report_if_missing(struct metadata *metadata, struct slice symbol)
{
    if (lbi_table_get(&metadata->described, symbol) != NO_INDEX)
        return false;
    return lbi_module_check_missing_note(metadata->run, symbol);
}

bool lbi_metadata_show_v2_kernel(struct metadata *metadata, struct slice name,
                                 struct lb_location place)
{
    static const struct read_only no_metadata = {
        "a code object v2 kernel that has no metadata",
        "bounds are kept in the metadata note, so an edit has nowhere to go; build the kernel with "
        "metadata, such as an .amd_amdgpu_hsa_metadata block",
        NULL};
    struct run *run = metadata->run;
    const struct read_only *of_module = run->read_only;
    struct lb_kernel kernel;

    metadata->module.dialect = DIALECT_AMDGPU_V2;
    if (!lbi_metadata_start_kernel(metadata, &kernel, name, name, place))
        return false;
    if (!of_module)
        run->read_only = &no_metadata;
    const bool ok = lbi_run_decide(run, &kernel);
    run->read_only = of_module;
    return ok;
}

bool lbi_metadata_refuse_foreign(const struct metadata *metadata, struct lb_location at,
                                 bool is_pal)
{
    return diag_fail(
        metadata->run->ctx, DIAG_UNSUPPORTED, at,
        "this is %s; only HSA code (amdgcn-amd-amdhsa) records launch bounds in its metadata",
        is_pal ? "PAL graphics code (amdpal)" : "Mesa or other non-HSA code");
}
