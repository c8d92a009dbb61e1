/* The policy: what a bound means, and whether an edit is safe. It is a function from what a kernel
 * declares, what is requested and the target, to bounds and actions, with findings on the way. It
 * knows nothing of files, patterns or bytes. docs/safety.md states its rules, and
 * docs/architecture.md explains its words. */
#ifndef LB_POLICY_POLICY_H
#define LB_POLICY_POLICY_H

#include "model/kernel.h"

/* The architectures that ptxas will be given. With none, it is given the module's own. */
struct target {
    const struct nvidia_arch *arches;
    size_t arch_count;
};

/* The setmaxnreg instructions of one PTX kernel's body. */
struct register_changes {
    bool present;
    struct lb_location first;
    /* The largest operands of .inc and of .dec. An operand is the new count, not a difference. */
    uint64_t largest_increase, largest_decrease;
    struct lb_location decrease_place;
    char invalid_count[32]; /* the first that ptxas refuses, as it is written; or empty */
    struct lb_location invalid_place;
};

/* The first call from one PTX kernel's body to an .extern function. */
struct extern_call {
    const char *callee; /* NULL if there is none, or none was looked for */
    struct lb_location place;
};

/* All that the policy asks about a PTX kernel's code. */
struct body_facts {
    struct register_changes register_changes;
    struct extern_call extern_call;
};

#endif
