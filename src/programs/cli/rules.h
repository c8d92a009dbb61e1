/* Merges generated rules into a rules file. Every byte outside the rules that are replaced stays as
 * it is, and a file that is not a rules file is never touched. */
#ifndef LB_PROGRAMS_CLI_RULES_H
#define LB_PROGRAMS_CLI_RULES_H

#include "base/document.h"
#include "base/table.h"
#include "programs/cli/input.h"

/* ---- Marks ----
 *
 * The comment above a generated rule names the program, and ends with a checksum of itself and the
 * rule, so a rule that someone has edited is no longer the program's:
 *
 *     # ptx-tune: on sm_90 with 256 threads, registers 64 -> 76. [5f3a09c1]
 *
 * Users keep these files, so the checksum must never change. */

#define AUTHOR_PTX_TUNE "ptx-tune"
#define AUTHOR_AMDGPU_TUNE "amdgpu-tune"
/* Of a rule that `tune --write-trials` proposes, and of one that won its timing. */
#define AUTHOR_TRIAL "launchbounds trial"
#define AUTHOR_TIME "launchbounds time"

enum { MOST_TRIALS = 4 }; /* each costs a build of the program, and its share of the timed runs */

struct mark {
    struct slice author; /* empty if the rule is the user's */
    struct slice words;
    bool has_checksum; /* version 0.2 of the tuners wrote none */
};

/* `line` is the one above the rule. */
struct mark mark_read(struct slice line, const struct node *rule);
/* Appends the comment, with no line end. `words` starts with the program's name. */
void mark_append(struct buf *out, const char *words, const struct node *rule);
/* For a file that is generated whole, where every byte counts. */
uint32_t mark_checksum(struct slice text);

/* ---- The text of a file ---- */

struct stored_rule {
    const struct node *node;
    struct mark mark;
    struct slice name, arch; /* `arch` is empty unless it is one word */
    bool is_symbol, has_arch;
    size_t start, end; /* whole lines, from the mark on if it has one */
    bool is_replaced;
};

static inline bool rule_is_a_tuners(const struct stored_rule *rule)
{
    return slice_is(rule->mark.author, AUTHOR_PTX_TUNE) ||
           slice_is(rule->mark.author, AUTHOR_AMDGPU_TUNE);
}

struct rules_text {
    struct slice text;
    struct document document;
    struct lb_ctx *library;
    struct lb_rules *rules; /* numbered as `stored` is */
    struct buf stored;
    struct buf changes, new_text;
    size_t inserted, removed;

    bool is_in_brackets; /* so that nothing can be added */
    bool has_list;       /* the key 'rules' */
    const char *line_end;
    int top_indent;      /* of the key 'rules' */
    int indent;          /* of a rule's dash */
    size_t cut, cut_end; /* where the brackets of an empty list are, or would be */
    size_t list_start;   /* this and the next: the start of a line, or the end of the text */
    size_t list_end;
};

/* A context whose errors go to `reporter`, unless that is NULL. It exits when memory runs out. */
struct lb_ctx *rules_context_new(struct reporter *reporter);
/* Appends to `numbers` (size_t) what lb_rules_find gives. */
void rules_find_numbers(struct lb_rules *rules, const char *name, const char *arch,
                        struct buf *numbers);

/* Fails for what the library does not take as rules, and reports its errors unless `reporter` is
 * NULL. Free the result either way. */
bool rules_text_read(struct rules_text *file, struct reporter *reporter, const char *path,
                     struct slice text);
void rules_text_free(struct rules_text *file);

static inline size_t rules_text_count(const struct rules_text *file)
{
    return BUF_COUNT(file->stored, struct stored_rule);
}

static inline struct stored_rule *rules_text_at(const struct rules_text *file, size_t number)
{
    return &BUF_ITEMS(file->stored, struct stored_rule)[number];
}

/* What one rule says. NO_INDEX stands for a rule that says nothing. */
/* Whether it sets or strips `key`. `request` may be NULL. */
bool rules_text_request(const struct rules_text *file, size_t number, enum lb_key key,
                        struct lb_request *request);
bool rules_text_strips(const struct rules_text *file, size_t number, enum lb_key key);
/* The first number of its value for `key`; 0 if it has none, or strips it. */
uint32_t rules_text_value(const struct rules_text *file, size_t number, enum lb_key key);
/* The threads of its largest launch, or 0. */
uint32_t rules_text_largest_launch(const struct rules_text *file, size_t number);
/* Whether it sets the key otherwise, or states a launch that the setting would break. */
bool rules_text_contradicts(const struct rules_text *file, size_t number,
                            struct lb_setting setting);

struct new_rule {
    const char *mark; /* its words */
    const char *name; /* a pattern, or a symbol */
    bool is_symbol;
    const char *arch;                  /* NULL or empty for all */
    const struct lb_setting *settings; /* of one number each, or strips */
    size_t setting_count;
    const char *more_lines; /* further keys, each line with two blanks and a '\n'; or NULL */
};

/* Whether the text can be a rule's name at all. */
bool rules_can_hold(const char *text);
/* Replaces the rule `earlier`. If that is NO_INDEX, it goes before the rule `place`, or after the
 * last if that is the count. */
void rules_text_put(struct rules_text *file, size_t earlier, size_t place,
                    const struct new_rule *rule);
/* For a rule with a mark. Comments that someone has put within it stay, as in a replacement. */
void rules_text_remove(struct rules_text *file, size_t number);
/* Appends the text with all its changes. `heading` has the first lines of a new file. */
void rules_text_write(struct rules_text *file, const char *heading, struct buf *out);

/* Version 0.2 of kernel-launches marked only its file, by the heading. For such a file, this
 * appends a text that means the same, where each rule has a mark; and returns true. */
bool rules_text_upgrade(const struct rules_text *file, struct buf *out);

/* ---- The file: it is locked, read, changed by the program, and replaced ---- */

struct rules_update {
    struct reporter *reporter;
    const char *path;    /* "-" is standard output */
    const char *heading; /* the first lines of a new file */
    /* Unless it returns EXIT_CLEAN, the file stays as it is. */
    enum exit_status (*merge)(void *user, struct rules_text *file);
    void *user;
};

/* Before long work: fails where rules_update_run would, for what the file is now. */
bool rules_update_check(const struct rules_update *update);
enum exit_status rules_update_run(const struct rules_update *update);

/* Appends the input, or so much of it that the library will refuse it as too large. */
bool rules_load(struct input *input, struct buf *text);

#endif
