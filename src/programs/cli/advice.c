#include "programs/cli/advice.h"

#include <stdio.h>
#include <string.h>

const struct advice editor_advice[] = {
    {REMEDY_FORCE_EDIT, ", or pass --force", NULL},
    {REMEDY_FORCE_RAISE, "; --force would raise it", NULL},
    {REMEDY_FORCE_STRIP, "; --force silences this", NULL},
    {REMEDY_CLAMP, "; --clamp lowers it to that", NULL},
    {REMEDY_CLAMP_EACH, "; --clamp lowers it to that, or further if another --arch needs it", NULL},
    {REMEDY_SET_TARGET, "; --target ", " would raise it"},
    {REMEDY_NAME_ARCH, "; name the GPU that it will be compiled for, as in --arch ", ""},
    {REMEDY_BLOCK_SHAPE, "; for a block shape, use --maxntid", NULL},
    {REMEDY_INSPECT, "; --list and --check can read it", NULL},
    {REMEDY_EDIT_PTX, ": with ptx-fix after llc, or with ptxas-wrap under nvcc or clang", NULL},
    {REMEDY_EDIT_DEVICE_CODE,
     ": build with ptxas-wrap or hip-wrap, or edit the PTX before ptxas, or the code object or "
     "bundle before the host compile",
     NULL},
    {REMEDY_REPAIR_IR, "; run amdgpu-note-patch on the .ll file to pad them", NULL},
    {REMEDY_READ_IR, ", passing the IR with --from-ir", NULL},
    {REMEDY_READ_BITCODE, ", or pass it with --from-ir beside llc's output", NULL},
    {REMEDY_NVIDIA_INPUT, "; use ptx-fix", NULL},
    {REMEDY_AMD_INPUT, "; use amdgpu-note-patch", NULL},
    {REMEDY_NVIDIA_MEMBERS, "; use ptx-fix for that", NULL},
    {REMEDY_AMD_MEMBERS, "; use amdgpu-note-patch for that", NULL},
    {NULL, NULL, NULL},
};

const char *advice_add(const struct advice *table, const struct lb_diag *diag, char *buffer,
                       size_t capacity)
{
    if (!table || !diag->remedy)
        return diag->message;
    for (const struct advice *row = table; row->remedy; row++) {
        if (strcmp(row->remedy, diag->remedy) != 0)
            continue;
        if (row->after_subject)
            (void)snprintf(buffer, capacity, "%s%s%s%s", diag->message, row->text,
                           diag->remedy_subject, row->after_subject);
        else
            (void)snprintf(buffer, capacity, "%s%s", diag->message, row->text);
        return buffer;
    }
    return diag->message;
}
