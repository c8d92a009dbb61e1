/* Gives the caller what the runs of one request have learned from unlinked cubins. */
#include "policy/linkage.h"
#include "rules/rules.h"

enum lb_status lb_rules_list_links(struct lb_rules *rules, lb_link_fn *on_link, void *user)
{
    if (!lbi_rules_start_call(rules) || !on_link)
        return LB_ERR_USAGE;
    lbi_linkage_list(rules->linkage, on_link, user);
    return rules->ctx->status;
}
