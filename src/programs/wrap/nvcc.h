/* Stands in for nvcc, to add the stamp; and knows where nvcc finds its programs. */
#ifndef LB_PROGRAMS_WRAP_NVCC_H
#define LB_PROGRAMS_WRAP_NVCC_H

#include "programs/wrap/wrapper.h"

/* The variables PATH and CICC_PATH, as nvcc sets them for its steps. Either may be NULL. */
struct nvcc_paths {
    const char *path, *cicc_path;
};

/* A new string, or NULL if there is none. */
char *nvcc_find_cicc(struct nvcc_paths paths);
/* Whether this process is a step of nvcc's; and whether these other steps are the wrapper `self`.
 */
bool nvcc_is_caller(void);
bool nvcc_runs_our_cicc(const char *self);
bool nvcc_runs_our_fatbinary(const char *self);
/* Returns an exit status only if the process does not become nvcc. */
int wrap_nvcc(struct stand_in *stand_in);

#endif
