/* Version 0.2 of kernel-launches marked only its file, by the heading. Before rules of another
 * origin join such a file, each of its rules gets marks of its own. */
#ifndef LB_PROGRAMS_CLI_RULES_UPGRADE_H
#define LB_PROGRAMS_CLI_RULES_UPGRADE_H

#include "programs/cli/rules_text.h"

bool rules_upgrade_is_due(const struct rules_text *file);
/* Appends the whole new text. It means what the old one did. */
void rules_upgrade(const struct rules_text *file, struct buf *out);

#endif
