/* Merges the selected kernels' launches into a rules file. It names no path and no date, and new
 * rules are sorted by name, so that the file changes only where the launches do. */
#ifndef LB_PROGRAMS_LAUNCHES_RULES_WRITER_H
#define LB_PROGRAMS_LAUNCHES_RULES_WRITER_H

#include "programs/launches/kernels.h"

/* The caller sets all but the count. */
struct rules_writer {
    struct reporter *reporter;
    const char *path; /* "-" is standard output */
    const struct kernels *kernels;
    bool with_bounds;
    size_t rule_count;
};

/* Warns of each kernel that gets no rule or no bound. Fails if the file has a bound that breaks one
 * of the launches. */
enum exit_status rules_writer_merge(void *writer, struct rules_text *file);
enum exit_status rules_writer_save(struct rules_writer *writer);

/* ---- launch_list.c: one kernel's launches, from the traces and from the file ---- */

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

#endif
