/* The names of one kernel. Each is worked out only when it is asked for, and then kept. */
#ifndef LB_MODEL_NAMES_H
#define LB_MODEL_NAMES_H

#include "base/buf.h"

/* For "void app::gemm[abi:v2]<float, 128>(float*)". */
enum name_form {
    NAME_BARE,       /* "app::gemm" */
    NAME_PORTABLE,   /* `full` with nothing that depends on the path of the source */
    NAME_UNTAGGED,   /* the same without ABI tags: "app::gemm<float, 128>" */
    NAME_PARAMETERS, /* "(float*)"; empty where they are not known */
    NAME_SIGNATURE,  /* the portable name and its parameters */
    NAME_RESPELLED,  /* `full` as lbi_printed_respell leaves it, to compare with a pasted name */
    NAME_KEY,        /* of the respelled name */
    NAME_BARE_KEY,   /* of the bare name */
    NAME_FORMS
};

/* How long a name in a message may be, and one that only its whole tells from another. */
enum { SHORT_LABEL_BYTES = 80, WHOLE_LABEL_BYTES = 1000 };

struct names {
    struct buf symbol;
    struct buf full; /* "app::gemm[abi:v2]<float, 128>" */
    bool demangled;
    bool unreadable; /* mangled, but only the leading "ns::name" could be read */
    bool is_printed; /* a profiler gave the name, and there is no symbol */
    struct buf forms[NAME_FORMS];
    bool has_form[NAME_FORMS];
    char label[WHOLE_LABEL_BYTES + 1];
};

struct names lbi_names_new(struct lb_ctx *ctx);
void lbi_names_free(struct names *names);
bool lbi_names_set(struct names *names, struct slice symbol);
/* Takes a symbol or a name, as a profiler prints either. */
bool lbi_names_set_printed(struct names *names, struct slice text);
/* Whether the symbol is all the name that the kernel has. */
bool lbi_names_are_plain(const struct names *names);
/* Fills `full`. For a plain symbol that is the symbol. */
void lbi_names_demangle(struct names *names);
/* The text is followed by a NUL. */
struct slice lbi_names_get(struct names *names, enum name_form form);
/* The demangled name, shortened in the middle to suit a message. */
const char *lbi_names_label(struct names *names);
/* These two are shortened only if they are huge. The second adds the parameters, if known. */
const char *lbi_names_label_whole(struct names *names);
const char *lbi_names_label_with_parameters(struct names *names);

#endif
