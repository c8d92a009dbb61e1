/* AMDGPU assembly, as a row of the table of formats. */
#ifndef LB_FORMAT_AMDGPU_ASSEMBLY_H
#define LB_FORMAT_AMDGPU_ASSEMBLY_H

#include "base/splice.h"
#include "run/run.h"

bool lbi_amdgpu_recognise_assembly(struct slice text);
bool lbi_amdgpu_confirm_assembly(struct slice head);
bool lbi_amdgpu_rewrite_assembly(struct run *run, struct module module, struct slice text,
                                 struct splice *splice);

#endif
