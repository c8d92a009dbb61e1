/* Says whether one kernel is faster in a build than in the base. judge.c has the reasons. */
#ifndef LB_PROGRAMS_TIME_JUDGE_H
#define LB_PROGRAMS_TIME_JUDGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum verdict { UNSURE, SAME, FASTER, SLOWER };

/* Whether these runs decide alone, or are one of two sets that must agree. */
enum evidence { DECIDES_ALONE, ONE_OF_TWO };

/* A kernel's total time in each run. The base's two entries alternate. */
struct samples {
    uint64_t *ns;
    size_t count;
};

/* `drift` is the judge_gap of the kernels that the build leaves as they are, or 0. */
enum verdict judge(struct samples base, struct samples build, double drift, enum evidence evidence);
/* Whether so many runs can give any verdict but UNSURE. */
bool judge_has_enough(size_t base_runs, size_t build_runs, enum evidence evidence);
/* Whether `ns` is less than `other` by enough to matter. */
bool judge_is_ahead(uint64_t ns, uint64_t other);
/* How far two times are apart, as a part of the smaller. */
double judge_gap(uint64_t a, uint64_t b);
uint64_t samples_median(struct samples samples);

#endif
