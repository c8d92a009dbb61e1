/* A rules file as text that programs splice: who wrote each rule, and where new ones go. Every byte
 * outside the rules that are replaced stays as it is. */
#ifndef LB_PROGRAMS_CLI_RULES_TEXT_H
#define LB_PROGRAMS_CLI_RULES_TEXT_H

#include "programs/cli/report.h"
#include "programs/cli/rules_mark.h"

struct stored_rule {
    const struct node *node;
    struct mark mark;
    struct slice name, arch; /* `arch` is empty unless it is one word */
    bool is_symbol, has_arch;
    size_t start, end; /* whole lines, from the mark on if it has one */
    bool is_replaced;
};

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

/* Fails for what the library does not take as rules, and reports its errors unless `reporter` is
 * NULL. Free the result either way. `memory` gets all failures to allocate. */
bool rules_text_read(struct rules_text *file, struct lb_ctx *memory, struct reporter *reporter,
                     const char *path, struct slice text);
void rules_text_free(struct rules_text *file);

static inline size_t rules_text_count(const struct rules_text *file)
{
    return BUF_COUNT(file->stored, struct stored_rule);
}

static inline struct stored_rule *rules_text_at(const struct rules_text *file, size_t number)
{
    return &BUF_ITEMS(file->stored, struct stored_rule)[number];
}

/* The first number of the rule's value for `key`; 0 if it has none, or strips it. */
uint32_t rules_text_value(const struct rules_text *file, size_t number, enum lb_key key);
/* The threads of the rule's largest launch, or 0. */
uint32_t rules_text_largest_launch(const struct rules_text *file, size_t number);

struct new_rule {
    struct slice words; /* of its mark */
    struct slice lines; /* from "- " on, with no indent, and each with a '\n' */
};

/* Before the rule of this number, or after the last if that is the count. */
void rules_text_insert(struct rules_text *file, size_t number, struct new_rule rule);
/* These two are for a rule with a mark, and keep the comments that someone has put within it. */
void rules_text_replace(struct rules_text *file, size_t number, struct new_rule rule);
void rules_text_remove(struct rules_text *file, size_t number);
/* Appends the text with all its changes. `heading` has the first lines of a new file. */
void rules_text_write(struct rules_text *file, const char *heading, struct buf *out);

/* Appends to `numbers` (size_t) what lb_rules_find gives. */
bool rules_find_numbers(struct lb_rules *rules, const char *name, const char *arch,
                        struct buf *numbers);

#endif
