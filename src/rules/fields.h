/* Reads the entries of a map in a rules file. An entry is passed as its key's node. The readers of
 * values take NULL for an entry that is absent, and then leave their result as it is. */
#ifndef LB_RULES_FIELDS_H
#define LB_RULES_FIELDS_H

#include "base/document.h"
#include "rules/rules.h"

struct rules_file {
    struct lb_ctx *ctx;
    struct lb_rules *rules;
    struct document document;
    bool is_unmarked_trace;
    struct buf joined;
};

static inline struct lb_location file_place(const struct rules_file *file, const struct node *node)
{
    return lbi_document_place(&file->document, node);
}

/* The index of the key among `names`, where '-' may stand for '_'; or NO_INDEX. */
size_t lbi_field_find(const struct node *key, const char *const *names, size_t count);
/* Puts the key in `slot`, which must be empty. */
bool lbi_field_take(struct rules_file *file, const struct node *key, const struct node **slot);
/* Always false. `advice` ends the message. `previous` is the entry before `key`, or NULL. */
bool lbi_field_fail_unknown(struct rules_file *file, const struct node *map,
                            const struct node *previous, const struct node *key,
                            const char *advice);

/* Joins a list with commas, so that [16, 8] and "16, 8" are read alike. The text lasts until the
 * next call. */
bool lbi_field_join(struct rules_file *file, const struct node *key, struct slice *text);
bool lbi_field_read_number(struct rules_file *file, const struct node *key,
                           struct number_range range, uint64_t *value);
/* `yes` and `no` list the words for each answer, the usual one first. */
bool lbi_field_read_choice(struct rules_file *file, const struct node *key, const char *yes,
                           const char *no, bool *answer);
/* `words` has blanks between them, and is in lower case; the case of `word` does not count. */
bool lbi_is_one_of(struct slice word, const char *words);

/* Adds the launches to the rules, for `rule`. */
bool lbi_field_read_launches(struct rules_file *file, const struct node *key, bool sycl_order,
                             struct rule *rule);

#endif
