#include "format/format.h"

#include "format/amdgpu/assembly.h"
#include "format/amdgpu/code_object.h"
#include "format/cubin/cubin.h"
#include "format/ir/bitcode.h"
#include "format/ir/ir.h"
#include "format/ir/tokens.h"
#include "format/ptx/ptx.h"

enum { FORMAT_PTX };

static const struct format formats[] = {
    [FORMAT_PTX] =
        {
            .description = "PTX",
            .module = {.format = "ptx", .vendor = LB_NVIDIA, .dialect = DIALECT_PTX},
            .is_text = true,
            .recognise = lbi_ptx_recognise,
            .confirm = lbi_ptx_confirm,
            .guess = lbi_ptx_guess,
            .stream = lbi_ptx_rewrite,
            /* It has no quote and no comment mark, so it cannot close a string or comment. */
            .failure_mark = "\n#error launchbounds failed, so this PTX is incomplete\n",
        },
    {
        .description = "a cubin",
        .module = {.format = "cubin",
                   .vendor = LB_NVIDIA,
                   .dialect = DIALECT_CUBIN,
                   .has_machine_code = true},
        .recognise = lbi_cubin_recognise,
        .rewrite = lbi_cubin_inspect,
        .read_only = &(const struct read_only){"a cubin",
                                               "it holds no PTX to assemble again; edit a program, "
                                               "library or fatbin that holds it beside its PTX, "
                                               "or the PTX before ptxas runs",
                                               REMEDY_EDIT_PTX},
    },
    {
        .description = "an AMDGPU code object",
        .module = {.format = "amdgpu",
                   .vendor = LB_AMD,
                   .dialect = DIALECT_AMDGPU,
                   .has_machine_code = true},
        .recognise = lbi_amdgpu_recognise_object,
        .rewrite = lbi_amdgpu_rewrite_object,
    },
    {
        .description = "LLVM bitcode",
        .module = {.format = "llvm-ir", .vendor = LB_ANY_VENDOR},
        .recognise = lbi_bitcode_recognise,
        .rewrite = lbi_bitcode_rewrite,
    },
    {
        .description = "LLVM IR",
        .module = {.format = "llvm-ir", .vendor = LB_ANY_VENDOR},
        .is_text = true,
        .recognise = lbi_ir_recognise,
        .confirm = lbi_ir_confirm,
        .rewrite = lbi_ir_rewrite,
    },
    /* After IR, which may hold AMDGPU assembly in a string. */
    {
        .description = "AMDGPU assembly",
        .module = {.format = "amdgpu-asm",
                   .vendor = LB_AMD,
                   .dialect = DIALECT_AMDGPU,
                   .has_machine_code = true},
        .is_text = true,
        .recognise = lbi_amdgpu_recognise_assembly,
        .confirm = lbi_amdgpu_confirm_assembly,
        .rewrite = lbi_amdgpu_rewrite_assembly,
    },
};

const struct format *lbi_format_at(size_t index)
{
    return index < COUNT_OF(formats) ? &formats[index] : NULL;
}

const struct format *lbi_format_of_ptx(void)
{
    return &formats[FORMAT_PTX];
}
