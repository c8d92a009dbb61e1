/* The launches of one kernel, from the traces and from a rules file, as its rule will list them. */
#ifndef LB_PROGRAMS_LAUNCHES_LAUNCH_LIST_H
#define LB_PROGRAMS_LAUNCHES_LAUNCH_LIST_H

#include "programs/launches/kernels.h"

/* Of launches with one shape, the first of these is the one that counts. */
enum launch_origin {
    FROM_EDITED_RULE, /* the user's, for this same name; to repeat it would double its time */
    FROM_TRACES,
    FROM_EARLIER_RULE,
    FROM_OTHER_RULE /* only its size matters */
};

struct launch_sizes {
    uint32_t largest;
    bool has_unknown;
};

struct shape shape_of_stated(const struct lb_launch *launch);
void launch_list_add_traced(struct buf *list, const struct kernel *kernel);
void launch_list_add_stated(struct buf *list, const struct lb_rules *rules, size_t number,
                            enum launch_origin origin);
/* Leaves one launch for each shape that no edited rule has counted. Returns the sizes of all. */
struct launch_sizes launch_list_merge(struct buf *list);
/* Appends the key 'launches'. With `adds_unknown`, it ends with one of no size and no count. */
void launch_list_write(const struct buf *list, bool adds_unknown, struct buf *out);

/* Whether a traced launch of the kernel would fail under this bound. */
bool setting_breaks_launch(struct lb_setting setting, const struct kernel *kernel);

#endif
