/* A kernel's name with its parameters, for a kernel of which only the symbol was kept. */
#ifndef LB_PROGRAMS_EDIT_SIGNATURE_H
#define LB_PROGRAMS_EDIT_SIGNATURE_H

/* What lb_kernel_signature gives, as a new string; NULL when out of memory. */
char *signature_of(const char *symbol);

#endif
