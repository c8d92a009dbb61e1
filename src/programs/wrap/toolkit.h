/* Makes a toolkit: a directory with the wrapper's settings, and programs that stand in for a
 * compiler's. After a failure, the directory is as it was. Each function reports its own failure.
 */
#ifndef LB_PROGRAMS_WRAP_TOOLKIT_H
#define LB_PROGRAMS_WRAP_TOOLKIT_H

#include "programs/cli/signals.h"
#include "programs/wrap/stand_in.h"

static inline const char *path_in(const char *directory, const char *name)
{
    return kept(path_join(directory, name));
}

/* Leaves the links in it as they are. NULL after reporting a failure. */
static inline const char *absolute_path(const char *path, struct reporter *reporter)
{
    const char *whole = kept(path_absolute(path));

    if (!whole)
        report_io(reporter, path, "find its full path");
    return whole;
}

/* ---- journal.c: changes directory entries so that all the changes can be taken back ---- */

struct journal {
    struct reporter *reporter;
    struct words paths; /* in the order of the changes */
    char *attic_template;
    const char *attic; /* a directory, where what paths[N] held has the name N; NULL until needed */
    sigset_t signals;
};

/* `top` is the directory that holds all the entries; it may be the first of them. An interrupt now
 * waits until the journal is closed, and if memory runs out the changes are taken back. */
void journal_open(struct journal *journal, const char *top, struct reporter *reporter);

/* Whatever is already as it should be is left alone, and keeps its time, so that nothing is rebuilt
 * for it. Nothing is written through a link, since that could lead into the real toolkit. */

/* Moves away whatever is at `path`, if anything. */
bool journal_remove(struct journal *journal, const char *path);
/* Does not replace anything. */
bool journal_make_directory(struct journal *journal, const char *path);
/* Replaces only a link. With no target, it removes the link. */
bool journal_set_link(struct journal *journal, const char *path, const char *target);
/* Replaces only a file or a link. */
bool journal_write(struct journal *journal, const char *path, struct slice contents,
                   bool is_executable);
/* Keeps the changes or takes them back, and frees the journal. */
void journal_close(struct journal *journal, bool keep);

/* Whether `path` is a file, and no link, with these contents. */
bool is_file_with(const char *path, struct slice contents);
/* False if it cannot be listed. */
bool is_empty_directory(const char *path);

/* ---- toolkit.c ---- */

/* A toolkit's compiler runs `WRAPPER --stand-in-for PATH ARGUMENT...`, where PATH is its own. Users
 * keep their toolkits across upgrades, so this form must stay. */
#define STAND_IN_OPTION "--stand-in-for"

/* All paths are absolute. */
struct maker {
    const struct toolkit_request *request;
    struct reporter *reporter;
    const char *self;
    struct settings settings; /* of the new toolkit */
    const char *cuda;         /* the real CUDA installation, for a toolkit of nvcc */
    const char *earlier_real; /* the real tool of the toolkit that is being made again, or NULL */
    struct journal journal;   /* makes every change */
    /* The two steps that depend on the toolkit's kind. The second may be NULL. */
    bool (*add_programs)(struct maker *maker);
    bool (*try_programs)(const struct maker *maker);
};

/* The paths are as the user typed them. */
struct toolkit_request {
    const char *directory;
    const char *real; /* the value of --compiler or --cuda */
    const char *log;  /* may be NULL */
    const char *self; /* the wrapper */
    struct words rules;
    bool is_subcommand;   /* so the toolkit must call `self` with "wrap" */
    bool is_for_launcher; /* so the user has named no directory, and no option for the compiler */
    /* Sets the kind, the real tool and the steps, from `real`. Nothing has been written yet. */
    bool (*find_real)(struct maker *maker);
};

enum exit_status toolkit_make(const struct toolkit_request *request, struct reporter *reporter);
/* As spawn_find, but a full path. Its links stay: clang's name chooses its language. */
const char *find_program(const char *name, const struct stat *unwanted, struct reporter *reporter);
/* Writes the program that a build takes for its compiler. */
bool toolkit_write_stand_in(struct maker *maker, const char *path, const char *real);

#endif
