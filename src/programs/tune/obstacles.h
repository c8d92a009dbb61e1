/* Why a kernel can get no rule, and the warnings that say so. */
#ifndef LB_PROGRAMS_TUNE_OBSTACLES_H
#define LB_PROGRAMS_TUNE_OBSTACLES_H

#include "programs/tune/naming.h"

enum obstacle {
    NO_OBSTACLE,
    OBSTACLE_UNKNOWN_LAUNCH,
    OBSTACLE_NO_BLOCK_SIZE,
    OBSTACLE_EXPLORED,
    OBSTACLE_CALLEES,
    OBSTACLE_OPTIONS,
    OBSTACLE_HARM,
    OBSTACLE_NO_ROW,
    OBSTACLE_DIVIDED,
    OBSTACLE_NO_NAME,
    OBSTACLE_UNLIKE_VERSION,
    OBSTACLE_COUNT
};

enum obstacle obstacle_for(const struct family *family);
/* Warns of each family that has an obstacle. */
void obstacles_report(const struct tuner *tuner, const struct buf *families);

#endif
