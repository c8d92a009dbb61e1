/* AMDGPU code objects, as a row of the table of formats. */
#ifndef LB_FORMAT_AMDGPU_CODE_OBJECT_H
#define LB_FORMAT_AMDGPU_CODE_OBJECT_H

#include "base/splice.h"
#include "run/run.h"

bool lbi_amdgpu_recognise_object(struct slice bytes);
bool lbi_amdgpu_rewrite_object(struct run *run, struct module module, struct slice image,
                               struct splice *splice);

#endif
