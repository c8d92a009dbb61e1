/* AMDGPU code objects and assembly. Each function adds its edits to `splice`. */
#ifndef LB_FORMAT_AMDGPU_AMDGPU_H
#define LB_FORMAT_AMDGPU_AMDGPU_H

#include "base/splice.h"
#include "run/run.h"

bool lbi_amdgpu_rewrite_object(struct run *run, struct slice image, struct splice *splice);
bool lbi_amdgpu_recognise_assembly(struct slice text);
bool lbi_amdgpu_rewrite_assembly(struct run *run, struct slice text, struct splice *splice);

#endif
