/* Turns a metadata block into YAML that libyaml reads as llvm-mc would read the block. */
#ifndef LB_FORMAT_AMDGPU_ASSEMBLY_YAML_H
#define LB_FORMAT_AMDGPU_ASSEMBLY_YAML_H

#include "base/buf.h"

/* Works in place, and every byte keeps its offset, so edits can be made to the original. */
void lbi_assembly_make_yaml(struct buf *block, bool in_macro);

#endif
