/* What to call kernels in front of people. Parameters would take most of a line, so a kernel goes
 * by its name alone unless an overload shares that. */
#ifndef LB_PROGRAMS_CLI_LABELS_H
#define LB_PROGRAMS_CLI_LABELS_H

#include <stdbool.h>
#include <stddef.h>

struct label {
    const char *name;
    const char *identity; /* what tells overloads apart: the signature, or the symbol */
    bool is_overload;
};

/* Sets `is_overload` in each label whose name another identity has too. The labels lie `stride`
 * bytes apart, so they may be members of an array's items. */
void labels_find_overloads(struct label *first, size_t count, size_t stride);
/* As lb_kernel_name and lb_kernel_signature, where only the symbol was kept. Free them. */
char *name_of_symbol(const char *symbol);
char *signature_of_symbol(const char *symbol);

#endif
