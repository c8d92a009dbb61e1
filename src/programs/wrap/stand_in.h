/* One call of the wrapper by a build.
 *
 * A function that returns an int gives 0 to go on, or else the status to exit with. A string that
 * one returns is kept until the program ends. */
#ifndef LB_PROGRAMS_WRAP_STAND_IN_H
#define LB_PROGRAMS_WRAP_STAND_IN_H

#include "programs/cli/directory.h"
#include "programs/cli/files.h"
#include "programs/cli/scratch.h"
#include "programs/cli/spawn.h"

/* Set for the real tool. If a wrapper sees it, what was taken for that tool has led back. */
#define GUARD_VARIABLE "LAUNCHBOUNDS_WRAPPING"

/* ---- settings.c: what the wrapper is to do ---- */

/* A toolkit keeps its settings in SETTINGS_DIRECTORY as symbolic links, so no path needs quoting:
 *     ptxas, compiler        the real tool; the one that is there tells the toolkit's kind
 *     cicc, fatbinary        nvcc's other real steps
 *     wrapper                this program; older toolkits lack it
 *     log                    may be absent
 *     rules-1, rules-2, ...
 * The stamp's headers are here too. */

/* A link to the real nvcc, beside its stand-in. */
#define REAL_NVCC "nvcc.real"

enum toolkit_kind { TOOLKIT_OF_NVCC, TOOLKIT_OF_CLANG };

struct settings {
    enum toolkit_kind kind;
    const char *toolkit; /* absolute; NULL outside one */
    const char *real;    /* the real ptxas, or the real clang or hipcc; may be NULL */
    const char *log;     /* may be NULL */
    struct words rules;
    bool has_rules_from_environment;
};

/* The toolkit of this kind whose bin directory holds `program`, or NULL. */
const char *find_toolkit(enum toolkit_kind kind, const char *program);
/* Takes the settings of that toolkit, if there is one of settings->kind. */
bool settings_read_toolkit(struct settings *settings, const char *program,
                           struct reporter *reporter);
/* The environment wins over the toolkit. */
void settings_read_environment(struct settings *settings);
/* Fails if the log is one of the other files. */
bool settings_check_log(const struct settings *settings, struct reporter *reporter);
/* The names of two of the links. The first rules file has index 0. */
const char *real_tool_link(enum toolkit_kind kind);
const char *rules_link(size_t index);
/* The path of that entry in a toolkit; and where it leads, or NULL. */
const char *setting_path(const char *toolkit, const char *name);
const char *setting_value(const char *toolkit, const char *name);

/* ---- stand_in.c ---- */

struct stand_in {
    const char *const *argv;
    const char *self;          /* the path that it was called by */
    bool is_subcommand;        /* so its advice names subcommands, and not ptx-fix and the like */
    struct reporter *reporter; /* straight to standard error */
    struct settings settings;
    /* Read once, by the first pass, since they may come from a pipe. */
    struct lb_ctx *ctx;
    struct lb_rules *rules;
    struct pass *pass; /* the one under way */
};

/* Fails if the log is `path`, which the compile reads or writes. `path` may be NULL. */
bool check_log_is_not(const struct stand_in *stand_in, const char *path);
/* The real `program` gets the arguments of this call as they are: as a child, or in our place. */
int run_unchanged(const struct stand_in *stand_in, const char *program);
int become_unchanged(const struct stand_in *stand_in, const char *program);
/* So that an old or unbounded file cannot pass for the result of a step that failed. `path` may be
 * NULL. */
void remove_failed_output(const char *path);
void print_text(const struct buf *text, FILE *stream);
/* Takes a compiler's quoted string from *rest, up to its closing quote, and undoes the escapes.
 * Free the result. */
char *take_quoted(struct slice *rest);

/* ---- pass.c: takes one file through the library, and tells the log ---- */

/* Messages wait here, until it is known whether the edits that they tell of stand. */
struct held {
    struct reporter reporter;
    struct buf text;
};

/* The caller sets the first group of fields, and zeroes the rest. */
struct pass {
    const char *path;
    const char *output; /* `path` for an edit in place; NULL to write nothing */
    enum lb_vendor vendor;
    /* That ptxas will assemble for; may be NULL. It holds for all later passes too. */
    const char *arch;
    const char *source; /* for messages, in place of a file that will be gone; may be NULL */
    const char *member; /* for messages: the architecture; may be NULL */
    /* An earlier pass has told what there is to find for the file's own target. */
    bool is_repeat;
    /* Set where the file only shows the kernels of code that cannot be edited, such as LTO IR. A
     * rule that would change one is lost, which is an error; this text ends it. */
    const char *why_unreachable;
    /* A further check of each kernel, whose status counts as the library's; may be NULL. */
    enum lb_status (*check)(const struct pass *pass, struct lb_kernel *kernel,
                            struct reporter *reporter);
    const void *check_data;

    enum lb_status status;
    uint64_t edits;
    char target[32];              /* of the kernels; empty if there are none */
    struct held errors, warnings; /* for standard error */
    struct held logged_errors, logged_all;
};

int pass_run(struct stand_in *stand_in, struct pass *pass);
/* The same in two steps, for a caller that may have better errors to show. */
void pass_begin(struct stand_in *stand_in, struct pass *pass);
int pass_end(struct stand_in *stand_in, struct pass *pass, bool show_errors);
/* Stops the build with an `unsupported` error, which the log gets too. */
int refuse(struct stand_in *stand_in, const char *file, const char *message);

/* ---- stamp.c: tells build tools and caches that an object depends on the rules ---- */

enum depfile_writer { NO_DEPFILE, DEPFILE_OF_CLANG, DEPFILE_OF_NVCC };

/* The paths are in the form that the writer's dependency file needs. */
struct stamp {
    const char *toolkit;
    const char *header;
    const char *definition; /* a -D option that holds the hash */
    struct words files;     /* all that an object depends on */
};

/* For a compile in a toolkit. Free `files` even after a failure. */
bool stamp_make(struct stamp *stamp, const struct settings *settings, enum depfile_writer writer,
                struct reporter *reporter);
/* Of all that decides the output, and that the command line does not show. */
uint64_t stamp_hash(const struct settings *settings);
/* A -D option that adds the compiler, and the `program` that it runs, to the stamp. It counts for
 * host code too. */
const char *stamp_define_compiler(const struct settings *settings, const char *program);
struct journal;
/* For a toolkit that is being made. */
bool stamp_write_headers(const struct settings *settings, struct journal *journal);

/* ---- keep.c: under the launcher's --keep, sets modules aside; otherwise does nothing ---- */

/* PTX or IR that no rule has touched. */
struct made_module {
    const char *path;
    const char *known_as; /* the path that ptxas will be given for it, or any that is unique */
    const char *source;
    const char *arch, *compiler, *options; /* each may be NULL */
    /* Its headers are named in one of these, or in neither. */
    const char *preprocessed; /* by line markers */
    const char *header_list;  /* one on each line, as clang's -header-include-file writes them */
};

bool keep_is_wanted(void);
bool keep_has_module(const char *known_as);
int keep_module(const struct stand_in *stand_in, const struct made_module *made);
/* Records a run of ptxas on a module that has been set aside. */
int keep_assembly(const struct stand_in *stand_in, const char *known_as, const char *ptxas,
                  const char *const *arguments);

/* ---- cache.c: what the wrapper does only under a compiler cache ---- */

bool cache_has_name(const char *program);
/* The program of our parent process if that is a cache, or else NULL. */
const char *cache_parent(void);
/* A cache that was put before the launcher, and has run it without caching; or NULL. */
const char *cache_that_gave_up(void);
bool cache_is_caller(void);
/* Whether this process is a step of a compiler that a cache has started. */
bool cache_runs_caller(void);
/* If a cache is asking which compiler this is, adds the toolkit to the answer. */
void cache_identify_toolkit(const char *toolkit, const char *const *argv);

#endif
