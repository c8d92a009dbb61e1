#include "model/record.h"

#include <stdlib.h>

#include "base/sized.h"
#include "model/fit.h"

_Static_assert((size_t)KEY_COUNT <= LB_KEY_ROOM, "struct lb_record must hold every key");
_Static_assert((size_t)FIELD_COUNT <= LB_FIELD_ROOM, "struct lb_record must hold every field");

enum { NEITHER = 0, MORE = 1, LESS = -1 };

/* JSON has the fields of a group in this order. */
static const struct lb_field_info fields[FIELD_COUNT] = {
    [LB_FIELD_REGISTERS] = {"registers", LB_IN_RESOURCES, "REGS", "VGPR", "", MORE},
    [LB_FIELD_SCALAR_REGISTERS] = {"scalar_registers", LB_IN_RESOURCES, NULL, "SGPR", "", MORE},
    [LB_FIELD_SHARED_BYTES] = {"shared_bytes", LB_IN_RESOURCES, "SHARED", "LDS", "", MORE},
    [LB_FIELD_STACK_BYTES] = {"stack_bytes", LB_IN_RESOURCES, "STACK", "STACK", "", MORE},
    [LB_FIELD_SPILLS] = {"spills", LB_IN_RESOURCES, "SPILLS", "SPILLS", "", MORE},
    [LB_FIELD_LAUNCHABLE_THREADS] = {"launchable_threads", LB_IN_RESOURCES, "MAX", "MAX", "", LESS},
    [LB_FIELD_SCALAR_SPILLS] = {"scalar_spills", LB_IN_RESOURCES, NULL, "SSPILL", "", MORE},
    [LB_FIELD_ACCUMULATOR_REGISTERS] = {"accumulator_registers", LB_IN_RESOURCES, NULL, "AGPR", "",
                                        MORE},
    [LB_FIELD_WAVE_SIZE] = {"wave_size", LB_IN_RESOURCES, NULL, NULL, "", NEITHER},
    [LB_FIELD_THREADS] = {"threads", LB_IN_OCCUPANCY, "BLOCK", "BLOCK", "", NEITHER},
    [LB_FIELD_BLOCKS] = {"blocks", LB_IN_OCCUPANCY, NULL, NULL, "", NEITHER},
    [LB_FIELD_WAVES] = {"waves", LB_IN_OCCUPANCY, NULL, NULL, "", LESS},
    [LB_FIELD_MAX_WAVES] = {"max_waves", LB_IN_OCCUPANCY, NULL, NULL, "", NEITHER},
    [LB_FIELD_PERCENT] = {"percent", LB_IN_OCCUPANCY, "OCC", "OCC", "%", LESS},
    [LB_FIELD_DYNAMIC_SHARED] = {"dynamic_shared", LB_IN_BASIS, NULL, NULL, "", NEITHER},
    [LB_FIELD_BARRIERS] = {"barriers", LB_IN_BASIS, NULL, NULL, "", NEITHER},
    [LB_FIELD_CU_MODE] = {"cu_mode", LB_IN_BASIS, NULL, NULL, "", NEITHER},
    [LB_FIELD_NOTED_REGISTERS] = {"noted_registers", LB_IN_BASIS, NULL, NULL, "", MORE},
    [LB_FIELD_NOTED_SCALAR_REGISTERS] = {"noted_scalar_registers", LB_IN_BASIS, NULL, NULL, "",
                                         MORE},
    [LB_FIELD_NOTED_SPILLS] = {"noted_spills", LB_IN_BASIS, NULL, NULL, "", MORE},
    [LB_FIELD_NOTED_SCALAR_SPILLS] = {"noted_scalar_spills", LB_IN_BASIS, NULL, NULL, "", MORE},
    [LB_FIELD_UNFIT_LAUNCHES] = {"unfit_launches", LB_IN_BASIS, NULL, NULL, "", MORE},
};

const struct lb_field_info *lb_field_describe(enum lb_field field)
{
    return (unsigned)field < FIELD_COUNT ? &fields[field] : NULL;
}

/* No release has had a shorter record, and a figure that was cut off would read as 0. */
static bool is_whole(const struct lb_record *record)
{
    return record && record->size >= sizeof *record;
}

static enum lb_vendor vendor_of(const struct lb_record *record)
{
    if (slice_starts(slice_of(record->format), "amdgpu") ||
        slice_starts(slice_of(record->arch), "gfx"))
        return LB_AMD;
    return arch_has_nvidia_prefix(slice_of(record->arch)) ? LB_NVIDIA : LB_ANY_VENDOR;
}

bool lbi_record_read(struct lb_record *ours, const struct lb_record *theirs)
{
    if (!is_whole(theirs) || !sized_is_known(theirs, theirs->size, sizeof *ours))
        return false;
    *ours = *theirs;
    ours->size = sizeof *ours;
    if (!ours->symbol || !ours->format || !ours->arch)
        return false;
    if (ours->vendor == LB_ANY_VENDOR)
        ours->vendor = vendor_of(ours);
    return true;
}

enum lb_status lb_record_clear(struct lb_record *record)
{
    if (!is_whole(record))
        return LB_ERR_USAGE;
    *record = (struct lb_record){.size = record->size, .symbol = "", .format = "", .arch = ""};
    for (size_t i = 0; i < LB_FIELD_ROOM; i++)
        record->figures[i] = LB_NOT_RECORDED;
    return LB_OK;
}

static void set_figures(struct lb_record *record, const struct lb_figures *found)
{
    uint32_t *figures = record->figures;

    record->flags = LB_COMPILED | (found->cannot_launch ? LB_CANNOT_LAUNCH : 0);
    figures[LB_FIELD_REGISTERS] = found->registers;
    figures[LB_FIELD_SCALAR_REGISTERS] = found->scalar_registers;
    figures[LB_FIELD_SHARED_BYTES] = found->shared_bytes;
    figures[LB_FIELD_STACK_BYTES] = found->stack_bytes;
    figures[LB_FIELD_SPILLS] = found->spills;
    figures[LB_FIELD_LAUNCHABLE_THREADS] = found->launchable_threads;
    figures[LB_FIELD_SCALAR_SPILLS] = found->scalar_spills;
    figures[LB_FIELD_ACCUMULATOR_REGISTERS] = found->accumulator_registers;
    figures[LB_FIELD_WAVE_SIZE] = found->wave_size;
    figures[LB_FIELD_BARRIERS] = found->barriers;
    figures[LB_FIELD_NOTED_REGISTERS] = found->noted_registers;
    figures[LB_FIELD_NOTED_SCALAR_REGISTERS] = found->noted_scalar_registers;
    figures[LB_FIELD_NOTED_SPILLS] = found->noted_spills;
    figures[LB_FIELD_NOTED_SCALAR_SPILLS] = found->noted_scalar_spills;
}

static void set_occupancy(struct lb_record *record, const struct lb_occupancy *found)
{
    uint32_t *figures = record->figures;

    record->limit = found->limit;
    figures[LB_FIELD_THREADS] = found->threads;
    figures[LB_FIELD_BLOCKS] = found->blocks;
    figures[LB_FIELD_WAVES] = found->waves;
    figures[LB_FIELD_MAX_WAVES] = found->max_waves;
    figures[LB_FIELD_PERCENT] = found->percent;
    figures[LB_FIELD_DYNAMIC_SHARED] = found->shared_bytes - figures[LB_FIELD_SHARED_BYTES];
}

static void clear_occupancy(struct lb_record *record)
{
    for (size_t field = 0; field < FIELD_COUNT; field++)
        if (fields[field].group == LB_IN_OCCUPANCY)
            record->figures[field] = LB_NOT_RECORDED;
    record->figures[LB_FIELD_DYNAMIC_SHARED] = LB_NOT_RECORDED;
    record->limit = NULL;
}

enum lb_status lb_kernel_record(const struct lb_kernel *kernel, enum lb_stage stage,
                                struct lb_record *record)
{
    struct lb_figures figures = {.size = sizeof figures};
    struct lb_occupancy occupancy = {.size = sizeof occupancy};

    if (!kernel || lb_record_clear(record) != LB_OK)
        return LB_ERR_USAGE;
    record->symbol = lb_kernel_symbol(kernel);
    record->format = kernel->module->format;
    record->arch = kernel->module->arch;
    if (strcmp(module_rule_arch(kernel->module), record->arch) != 0)
        record->ptx_target = module_rule_arch(kernel->module);
    record->vendor = kernel->module->vendor;
    record->location = &kernel->place;
    FOR_EACH_KEY (key) {
        struct lb_bound *bound = &record->bounds[key];
        if (stage != LB_BEFORE || kernel->declared[key].count > 0)
            bound->presence = lb_kernel_bound(kernel, stage, key, bound->value);
    }
    if (kernel->launch_count > 0)
        record->figures[LB_FIELD_UNFIT_LAUNCHES] =
            lbi_fit_unfit_launches(kernel, kernel_bounds_at(kernel, stage).of);
    if (lb_kernel_figures(kernel, stage, &figures) != LB_OK)
        return LB_OK;
    set_figures(record, &figures);
    if (record->vendor == LB_AMD)
        record->figures[LB_FIELD_CU_MODE] = kernel->resources.cu_mode;
    if (lb_kernel_occupancy(kernel, stage, &occupancy) == LB_OK)
        set_occupancy(record, &occupancy);
    return LB_OK;
}

/* 0.2.0 saved none. A GPU that has both sizes gets waves of 32 by default. */
static uint32_t wave_size_of(const struct lb_record *record)
{
    if (record->figures[LB_FIELD_WAVE_SIZE] != LB_NOT_RECORDED)
        return record->figures[LB_FIELD_WAVE_SIZE];
    return record->arch && lbi_amdgpu_limits_find(slice_of(record->arch), 32) ? 32 : 64;
}

struct resources lbi_record_resources(const struct lb_record *record)
{
    const uint32_t *figures = record->figures;
    struct resources resources = resources_none();

    resources.registers = figures[LB_FIELD_REGISTERS];
    resources.scalar_registers = figures[LB_FIELD_SCALAR_REGISTERS];
    resources.shared_bytes = figures[LB_FIELD_SHARED_BYTES];
    resources.barriers = figures[LB_FIELD_BARRIERS];
    resources.wave_size = wave_size_of(record);
    resources.cu_mode = recorded_or_zero(figures[LB_FIELD_CU_MODE]);
    return resources;
}

enum lb_status lb_record_set_launch(struct lb_record *record, uint32_t threads,
                                    uint32_t dynamic_shared)
{
    struct lb_occupancy occupancy;

    if (!is_whole(record))
        return LB_ERR_USAGE;
    const struct resources resources = lbi_record_resources(record);
    if (!lbi_fit_occupancy_at(record->arch, &resources, threads, dynamic_shared, &occupancy)) {
        clear_occupancy(record);
        return LB_ERR_USAGE;
    }
    set_occupancy(record, &occupancy);
    return LB_OK;
}

/* One allocation, so that lb_free frees it all. */
struct owning_record {
    struct lb_record record;
    struct lb_location location;
    char texts[];
};

struct lb_record *lb_record_copy(const struct lb_record *record)
{
    struct lb_record read;
    size_t bytes = sizeof(struct owning_record);

    if (!lbi_record_read(&read, record))
        return NULL;
    struct lb_location location = read.location ? *read.location : at_nowhere();
    const char **texts[] = {&read.symbol, &read.format,   &read.arch,      &read.ptx_target,
                            &read.limit,  &location.file, &location.member};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        bytes += *texts[i] ? strlen(*texts[i]) + 1 : 0;
    struct owning_record *copy = malloc(bytes);
    if (!copy)
        return NULL;
    char *next = copy->texts;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (!*texts[i])
            continue;
        const size_t size = strlen(*texts[i]) + 1;
        *texts[i] = memcpy(next, *texts[i], size);
        next += size;
    }
    copy->location = location;
    copy->record = read;
    copy->record.location = read.location ? &copy->location : NULL;
    return &copy->record;
}
