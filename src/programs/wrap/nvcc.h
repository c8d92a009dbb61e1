/* nvcc runs each step of a compile as a program of its own, so the wrapper takes the place of those
 * that write or read PTX: cicc, ptxas and fatbinary. It also stands in for ptxas with no nvcc. */
#ifndef LB_PROGRAMS_WRAP_NVCC_H
#define LB_PROGRAMS_WRAP_NVCC_H

#include "programs/wrap/toolkit.h"

/* ---- nvcc_toolkit.c ---- */

/* For --cuda, and for a --compiler that has proved to be nvcc. */
bool nvcc_toolkit_find_by_directory(struct maker *maker);
bool nvcc_toolkit_find_by_compiler(struct maker *maker, const char *nvcc);

/* ---- nvcc.c, cicc.c and ptxas.c. Each stand-in returns the status to exit with ---- */

int stand_in_for_nvcc(struct stand_in *stand_in);
/* The name that it was called by tells which step. */
int stand_in_for_step(struct stand_in *stand_in);
int stand_in_for_cicc(struct stand_in *stand_in, const char *cicc);
int stand_in_for_ptxas(struct stand_in *stand_in);
/* The cicc that nvcc runs with these values of PATH and CICC_PATH, which may be NULL; or NULL. */
const char *nvcc_find_cicc(const char *path, const char *cicc_path);

/* ---- ptxas_overrides.c ---- */

/* What ptxas will use in place of the directives. A count of 0 is not overridden. */
struct overrides {
    uint32_t maxntid[3];
    uint32_t minnctapersm;
    uint32_t maxrregcount;
};

struct overrides overrides_read(const char *const *arguments);
/* The `check` of a pass whose `check_data` is the overrides. It reports each bound that a rule asks
 * for, and that would be lost. */
enum lb_status overrides_check(const struct pass *pass, struct lb_kernel *kernel,
                               struct reporter *reporter);

#endif
