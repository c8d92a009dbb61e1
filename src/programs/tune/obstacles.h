/* Why a kernel can get no rule, and the warnings that say so. */
#ifndef LB_PROGRAMS_TUNE_OBSTACLES_H
#define LB_PROGRAMS_TUNE_OBSTACLES_H

#include "programs/tune/naming.h"

enum obstacle {
    NO_OBSTACLE,
    OBSTACLE_UNKNOWN_LAUNCH,
    OBSTACLE_NO_BLOCK_SIZE,
    OBSTACLE_CALLEES,
    OBSTACLE_CANNOT_LAUNCH,
    OBSTACLE_DIVIDED,
    OBSTACLE_NO_NAME,
    OBSTACLE_UNLIKE_VERSION,
    OBSTACLE_COUNT
};

enum obstacle obstacle_for(const struct family *family);
/* Warns of each family that has an obstacle. `had_rule` says, for each family, whether the file
 * held an earlier rule of the tuner's for it. */
void obstacles_report(const struct tuner *tuner, const struct buf *families, const bool *had_rule);

#endif
