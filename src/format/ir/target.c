#include "format/ir/target.h"

#include <stdio.h>

/* Many kernels can share one large call graph. What lies further out is left out of the count. */
enum { MOST_CALLS_FOLLOWED = 4096 };

/* A group overrides what is on the function's own line. */
struct ir_target lbi_ir_target_of(const struct ir_module *ir, const struct ir_function *function)
{
    const struct ir_group *group =
        function->group.length > 0 ? lbi_ir_group(ir, function->group) : NULL;
    struct ir_target target = function->target;

    if (group && group->target.cpu.length > 0)
        target.cpu = group->target.cpu;
    if (group && group->target.features.length > 0)
        target.features = group->target.features;
    if (group && group->target.limits_registers)
        target.limits_registers = true;
    return target;
}

/* From LLVM 23 on, a triple can name the GPU. Two characters after the dot make a processor, as
 * "amdgpu9.0a" is gfx90a. Fewer make a family, as "amdgpu10.3" is gfx10-3-generic. */
static void name_gpu_from_triple(struct slice triple, struct module *module)
{
    struct slice version = slice_range(triple, 0, slice_find(triple, 0, '-'));

    if (!slice_take_prefix(&version, "amdgpu") || version.length == 0)
        return;
    const struct slice major = slice_range(version, 0, slice_find(version, 0, '.'));
    const struct slice minor = slice_from(version, major.length + 1);
    const bool is_family = minor.length < 2;
    (void)snprintf(module->arch, sizeof module->arch, "gfx%.*s%s%.*s%s", SLICE_ARGS(major),
                   minor.length == 1 ? "-" : "", SLICE_ARGS(minor), is_family ? "-generic" : "");
}

void lbi_ir_name_gpu(const struct ir_module *ir, const struct ir_function *function,
                     struct module *module)
{
    const struct slice own = lbi_ir_target_of(ir, function).cpu;
    const struct slice cpu = own.length > 0 ? own : ir->cpu;

    module->arch[0] = '\0';
    module->target = (struct nvidia_arch){0};
    if (own.length == 0)
        name_gpu_from_triple(ir->triple, module);
    if (module->arch[0] == '\0' && !slice_starts(cpu, "generic"))
        (void)snprintf(module->arch, sizeof module->arch, "%.*s", SLICE_ARGS(cpu));
    if (module->vendor == LB_NVIDIA)
        lbi_nvidia_arch_parse(cpu, &module->target);
}

/* A walk through all that the kernel reaches, whose queue is a chain through the functions. */
static uint32_t lds_bytes(const struct ir_module *ir, size_t kernel)
{
    const struct ir_call *calls = BUF_ITEMS(ir->calls, struct ir_call);
    struct ir_function *last = ir_function_at(ir, kernel);
    size_t calls_left = last->call_count + MOST_CALLS_FOLLOWED;
    uint64_t bytes = 0;

    last->reached_from = kernel;
    last->next_reached = NO_INDEX;
    for (size_t at = kernel; at != NO_INDEX; at = ir_function_at(ir, at)->next_reached) {
        const struct ir_function *function = ir_function_at(ir, at);
        bytes += function->lds_bytes;
        for (size_t i = 0; i < function->call_count && calls_left > 0; i++, calls_left--) {
            const size_t callee = calls[function->first_call + i].callee;
            if (ir_function_at(ir, callee)->reached_from == kernel)
                continue;
            last->next_reached = callee;
            last = ir_function_at(ir, callee);
            last->reached_from = kernel;
            last->next_reached = NO_INDEX;
        }
    }
    return (uint32_t)smaller(bytes, LB_NOT_RECORDED - 1);
}

/* A GPU that has both sizes has the smaller by default. */
static uint32_t wave_size(const char *arch, struct slice features)
{
    if (!lbi_text_contains(features, "+wavefrontsize64") &&
        lbi_amdgpu_limits_find(slice_of(arch), 32))
        return 32;
    return lbi_amdgpu_limits_find(slice_of(arch), 64) ? 64 : LB_NOT_RECORDED;
}

void lbi_ir_declare_resources(const struct ir_module *ir, size_t function, struct lb_kernel *kernel)
{
    const struct slice features = lbi_ir_target_of(ir, ir_function_at(ir, function)).features;

    kernel->resources.wave_size = wave_size(kernel->module->arch, features);
    kernel->resources.cu_mode = lbi_text_contains(features, "+cumode");
    kernel->resources.shared_bytes = ir->has_lds ? lds_bytes(ir, function) : 0;
}
