/* Gives note sections new contents of any size. No code or data address moves, and
 * giving back the old contents restores a linker's output byte for byte. */
#ifndef LB_FORMAT_ELF_RESIZE_H
#define LB_FORMAT_ELF_RESIZE_H

#include "base/splice.h"
#include "format/elf/object.h"

/* Real objects have about ten. */
enum { MOST_SEGMENTS = 256 };

struct new_section {
    size_t index;
    struct buf bytes;
};

struct resize {
    const struct object *object;
    const struct new_section *changes;
    size_t change_count;
    struct splice *splice;
};

/* Adds the edits to `splice`, which has to keep the new bytes. The object must be of the GPU class.
 */
bool lbi_resize_notes(const struct resize *resize);

/* Between resize.c, plan.c and relocate.c. */
bool lbi_relocate_notes(const struct resize *resize);
/* Reports a layout in which the note cannot change size. Returns false. */
bool lbi_resize_refuse(const struct resize *resize, const char *cause);
/* Reports a symbol in a note section whose meaning the resizing would change. */
bool lbi_resize_check_labels(const struct resize *resize, size_t section, bool start_stays);

static inline bool ranges_overlap(uint64_t start, uint64_t length, uint64_t other_start,
                                  uint64_t other_length)
{
    return length > 0 && other_length > 0 && start < other_start + other_length &&
           other_start < start + length;
}

#endif
