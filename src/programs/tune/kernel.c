#include "programs/tune/kernel.h"

const struct candidate *kernel_find(const struct tuned_kernel *kernel,
                                    bool (*test)(const struct candidate *candidate))
{
    FOR_EACH_SWEEP (sweep, kernel)
        FOR_EACH_CANDIDATE (candidate, sweep)
            if (test(candidate))
                return candidate;
    return NULL;
}

static bool has_victim(const struct candidate *candidate)
{
    return candidate->victim != NULL;
}

const struct candidate *kernel_withdrawn(const struct tuned_kernel *kernel)
{
    return kernel_find(kernel, has_victim);
}

bool kernel_must_launch(const struct tuned_kernel *kernel)
{
    return kernel->stated.length > 0 || kernel->knows_launches || kernel->is_required;
}

bool kernel_has_launches(const struct tuned_kernel *kernel)
{
    return kernel->stated.length > 0 || kernel->has_unknown_launch;
}

bool kernel_would_change(const struct tuned_kernel *kernel)
{
    return kernel->best && kernel->best->kind != AS_IT_STANDS;
}

const char *kernel_title(const struct tuned_kernel *kernel)
{
    return kernel->label.is_overload ? kernel->signature : kernel->label.name;
}

bool sets_thread_bound(const struct candidate *candidate)
{
    return candidate->kind != AS_IT_STANDS && candidate->sweep->sets_thread_bound;
}

bool strips_min_resident(const struct candidate *candidate)
{
    return candidate->kind == WITHOUT_OWN_LIMITS && candidate->kernel->own_min_resident > 0;
}

bool strips_register_cap(const struct candidate *candidate)
{
    return candidate->kind == WITHOUT_OWN_LIMITS && candidate->kernel->has_register_cap &&
           raised_register_cap(candidate) == 0;
}

uint32_t raised_register_cap(const struct candidate *candidate)
{
    const bool is_raise =
        candidate->kind == WITHOUT_OWN_LIMITS && candidate->sweep->thread_bound == 0;

    return is_raise ? candidate->kernel->need.registers : 0;
}

bool does_not_build(const struct candidate *candidate)
{
    return candidate->kind == AS_IT_STANDS && candidate->kernel->need.refuser;
}

uint32_t min_resident_of(const struct candidate *candidate)
{
    return candidate->kind < WITHOUT_OWN_LIMITS ? candidate->kernel->own_min_resident
                                                : candidate->min_resident;
}

bool have_same_rule(const struct candidate *a, const struct candidate *b)
{
    if (!a || !b)
        return a == b;
    if (a->kind == AS_IT_STANDS || a->kind != b->kind)
        return a->kind == b->kind;
    return a->sweep->thread_bound == b->sweep->thread_bound && a->min_resident == b->min_resident &&
           a->kernel->own_threads == b->kernel->own_threads &&
           a->kernel->own_min_resident == b->kernel->own_min_resident &&
           raised_register_cap(a) == raised_register_cap(b) &&
           a->kernel->need.knows_callees == b->kernel->need.knows_callees &&
           strips_register_cap(a) == strips_register_cap(b) &&
           a->kernel->caveats[CAVEAT_CALLEES] == b->kernel->caveats[CAVEAT_CALLEES] &&
           a->kernel->caveats[CAVEAT_OPTIONS] == b->kernel->caveats[CAVEAT_OPTIONS];
}

bool is_safe_to_write(const struct candidate *candidate)
{
    const struct tuned_kernel *kernel = candidate->kernel;

    return !kernel->caveats[CAVEAT_BLOCK_SIZE] &&
           (kernel->knows_launches || !sets_thread_bound(candidate));
}

bool is_usable(const struct candidate *candidate)
{
    return candidate->state == MEASURED && candidate->can_launch && !candidate->is_over_budget &&
           !candidate->victim;
}

bool fails_only_a_budget(const struct candidate *candidate)
{
    return candidate->state == MEASURED && candidate->can_launch && candidate->is_over_budget;
}

bool is_secured(const struct candidate *candidate)
{
    return candidate->kind != WITH_MIN_RESIDENT ||
           blocks_of(candidate) <= candidate->expected_blocks;
}

uint32_t spilled_vgprs(const struct candidate *candidate)
{
    return candidate->measured.record.vendor == LB_AMD ? figure(candidate, LB_FIELD_SPILLS)
                                                       : LB_NOT_RECORDED;
}

bool have_equal_figures(const struct candidate *a, const struct candidate *b)
{
    return figure(a, LB_FIELD_REGISTERS) == figure(b, LB_FIELD_REGISTERS) &&
           a->measured.spill_cost == b->measured.spill_cost && spilled_vgprs(a) == spilled_vgprs(b);
}

struct lb_record record_at(const struct candidate *candidate, struct launch_config config)
{
    struct lb_record record = candidate->measured.record;

    /* Then nothing fits, as with a wave size that the GPU lacks. */
    if (lb_record_set_launch(&record, config.threads, config.dynamic_shared) != LB_OK ||
        does_not_build(candidate))
        for (enum lb_field field = LB_FIELD_BLOCKS; field <= LB_FIELD_PERCENT; field++)
            record.figures[field] = 0;
    return record;
}

void settings_put(struct settings *settings, struct lb_setting setting)
{
    size_t place = 0;

    while (place < settings->count && settings->list[place].key != setting.key)
        place++;
    setting.strip = setting.value[0] == 0;
    settings->list[place] = setting;
    settings->count = (size_t)larger(settings->count, place + 1);
}
