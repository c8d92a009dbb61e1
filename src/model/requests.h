/* What the options, the rules and IR say about one kernel. The run gathers it for the policy. */
#ifndef LB_MODEL_REQUESTS_H
#define LB_MODEL_REQUESTS_H

#include "model/launch.h"
#include "model/setting.h"

/* A pointer is NULL where that source says nothing. */
struct requests {
    const struct setting *option[KEY_COUNT];
    const struct setting *rule[KEY_COUNT];     /* from the last rule that names the key */
    const struct setting *fallback[KEY_COUNT]; /* the same, among if_unset rules */
    const struct setting *ir;                  /* what each IR file states, file by file */
    size_t ir_count;
    const struct budget *budgets[BUDGET_COUNT];
    unsigned flags;       /* enum lb_rules_flag */
    bool has_force;       /* from a rule, and so narrower than LB_FORCE */
    bool is_for_new_code; /* the machine code will be made again, so its figures do not count */
    bool is_gate;         /* an audit or a check: what cannot be told is an error */
};

/* What an option or a plain rule asks for the key, or NULL. */
static inline const struct setting *requests_firm(const struct requests *requests, enum lb_key key)
{
    const struct setting *option = requests->option[key];
    return option && option->verb != VERB_NONE ? option : requests->rule[key];
}

/* The same, or else what an if_unset rule asks. */
static inline const struct setting *requests_any(const struct requests *requests, enum lb_key key)
{
    const struct setting *firm = requests_firm(requests, key);

    return firm ? firm : requests->fallback[key];
}

/* A value that the key gets only if the kernel has none of its own, or NULL. */
static inline const struct setting *requests_default(const struct requests *requests,
                                                     enum lb_key key)
{
    const struct setting *request = requests_firm(requests, key);

    if (!request)
        request = requests->fallback[key];
    else if (!(requests->flags & LB_IF_UNSET))
        return NULL;
    return request && request->verb == VERB_SET ? request : NULL;
}

/* Fills a caller's struct. */
enum lb_status lbi_request_write(struct lb_request *request, const struct setting *asked,
                                 bool if_unset);

#endif
