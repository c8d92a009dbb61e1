/* The ways into the editor, which lists, checks, audits and edits. */
#ifndef LB_PROGRAMS_EDIT_EDIT_H
#define LB_PROGRAMS_EDIT_EDIT_H

#include "programs/cli/entry.h"

/* For ptx-fix and amdgpu-note-patch, whose options choose among the four. */
int editor_main(const struct entry *entry, int argc, char **argv);

int list_main(const struct entry *entry, int argc, char **argv);
int check_main(const struct entry *entry, int argc, char **argv);
int audit_main(const struct entry *entry, int argc, char **argv);
int edit_main(const struct entry *entry, int argc, char **argv);

#endif
