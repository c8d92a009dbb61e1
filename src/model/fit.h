/* How a compiled kernel fits its GPU. A result is LB_NOT_RECORDED if the file lacks a figure that
 * it needs, or our tables lack the GPU. */
#ifndef LB_MODEL_FIT_H
#define LB_MODEL_FIT_H

#include "model/kernel.h"

/* NULL unless the kernel is AMDGPU code or IR, for a GPU and a wave size that the table has. */
const struct amdgpu_limits *lbi_fit_amdgpu(const struct lb_kernel *kernel);

/* The largest block that the registers allow, whatever the bounds say. */
uint32_t lbi_fit_threads(const struct lb_kernel *kernel);
/* The most shared memory or LDS that one block can have, static and dynamic together. */
uint32_t lbi_fit_shared_bytes(const struct lb_kernel *kernel);
/* Whether the code is known not to fit a block of this size. `threads` may be 0, for any size. */
bool lbi_fit_is_exceeded(const struct lb_kernel *kernel, uint64_t threads, uint32_t dynamic_shared);
/* The largest block that both the code and `bounds` allow; 0 if there is none. */
uint32_t lbi_fit_launchable_threads(const struct lb_kernel *kernel,
                                    const struct bound bounds[KEY_COUNT]);
/* Whether the registers are known not to allow the largest block that `bounds` state. False for a
 * kernel that states none. */
bool lbi_fit_maximum_is_exceeded(const struct lb_kernel *kernel,
                                 const struct bound bounds[KEY_COUNT]);
/* Whether the GPU or the bounds refuse this launch. */
bool lbi_fit_is_unfit(const struct lb_kernel *kernel, const struct bound bounds[KEY_COUNT],
                      const struct launch *launch);
/* How many of the stated launches they refuse. LB_NOT_RECORDED if none has a size. */
uint32_t lbi_fit_unfit_launches(const struct lb_kernel *kernel,
                                const struct bound bounds[KEY_COUNT]);
/* Of the launches of known size, the one with the most time; without times, the most frequent; and
 * of equals, the first. NULL if there is none. */
const struct launch *lbi_fit_hottest_launch(const struct lb_kernel *kernel);
/* Returns whether it is known. */
bool lbi_fit_occupancy_at(const char *arch, const struct resources *resources, uint32_t threads,
                          uint32_t dynamic_shared, struct lb_occupancy *occupancy);
/* The same at the stated launch with the most time, else the required size, else the maximum.
 * No block is resident if the bounds refuse that launch. */
bool lbi_fit_occupancy(const struct lb_kernel *kernel, const struct bound bounds[KEY_COUNT],
                       struct lb_occupancy *occupancy);

/* The rest is for AMDGPU kernels, compiled or in IR, whose resources.wave_size is known. */

/* The waves that one group of `threads` puts on each SIMD. The GPU must be a known one. */
uint32_t lbi_fit_waves_of_group(const struct lb_kernel *kernel, uint64_t threads);
/* The most VGPRs that the compiler takes under a minimum of `waves` per SIMD. LB_NOT_RECORDED also
 * for a minimum of 0, or of more than the GPU holds. */
uint32_t lbi_fit_vgprs_for_waves(const struct lb_kernel *kernel, uint32_t waves);
/* The most waves per SIMD that its static LDS allows with a flat size in this range, whatever its
 * registers. The compiler cannot meet a higher minimum. */
uint32_t lbi_fit_most_waves(const struct lb_kernel *kernel, uint64_t least_threads,
                            uint64_t most_threads);

#endif
