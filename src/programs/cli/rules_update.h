/* Merges a program's rules into a file: locks it, reads it, lets the program change it, and
 * replaces it. A file that is not a rules file is never touched. */
#ifndef LB_PROGRAMS_CLI_RULES_UPDATE_H
#define LB_PROGRAMS_CLI_RULES_UPDATE_H

#include "programs/cli/input.h"
#include "programs/cli/rules_text.h"

struct rules_update {
    struct reporter *reporter;
    struct lb_ctx *memory;
    const char *path;    /* "-" is standard output */
    const char *heading; /* the first lines of a new file */
    /* Unless it returns EXIT_CLEAN, the file stays as it is. */
    enum exit_status (*merge)(void *user, struct rules_text *file);
    void *user;
};

/* Before long work: fails where rules_update_run would, for what the file is now. */
bool rules_update_check(const struct rules_update *update);
enum exit_status rules_update_run(const struct rules_update *update);

/* A device or pipe holds nothing to keep, and neither does a file that is not there yet. */
bool rules_path_has_text(const char *path);
/* Appends the input, or so much of it that the library will refuse it as too large. */
bool rules_load(struct input *input, struct buf *text);

#endif
