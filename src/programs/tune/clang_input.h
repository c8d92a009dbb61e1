/* What amdgpu-tune asks of clang about its input, before any tuning. */
#ifndef LB_PROGRAMS_TUNE_CLANG_INPUT_H
#define LB_PROGRAMS_TUNE_CLANG_INPUT_H

#include "programs/tune/tuner.h"

#define CLANG_TARGET_OPTION "--target=amdgcn-amd-amdhsa"

/* Before clang first runs. Replaces an input of bitcode with its text. */
bool clang_input_prepare(struct tuner *tuner);
/* Warns if another version of clang wrote the module. */
bool clang_input_check_version(struct tuner *tuner, struct module *module);
/* Gives the module the options that the driver has for HIP source, but not for IR. */
bool clang_input_add_hip_options(struct tuner *tuner, struct module *module);

#endif
