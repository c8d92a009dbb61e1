/* What an edit would ask of a cubin, as far as the cubin alone shows it. */
#ifndef LB_PROCESS_SURVEY_H
#define LB_PROCESS_SURVEY_H

#include "run/run.h"

/* One selected kernel. */
struct selected {
    struct kernel_bounds bounds;
    bool is_refused;
};

enum { CUBIN_GPU, SOURCE_TARGET };

struct survey {
    struct run *run;
    struct arena symbols;
    struct table by_symbol;
    struct buf kernels; /* struct selected */
    uint64_t edits_seen;
    bool is_ruled, is_due;
    bool is_in_doubt;                   /* only PTX could show that it has what is asked for */
    char kernel[WHOLE_LABEL_BYTES + 1]; /* for a message: one that needs the edit */
    struct gpu_name gpu;
    char target_name[sizeof(struct gpu_name)]; /* of the PTX that it came from */
    struct nvidia_arch arches[2];              /* those two, at CUBIN_GPU and SOURCE_TARGET */
};

/* Free the survey whether or not this succeeds. It stays empty if the rules can ask for no edit. */
bool lbi_survey_cubin(struct survey *survey, struct run *run, struct module module,
                      struct slice cubin);
void lbi_survey_name_kernel(struct survey *survey, const struct lb_kernel *kernel);
void lbi_survey_free(struct survey *survey);

#endif
