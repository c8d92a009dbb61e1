/* The table of keys. A key is one kind of bound, such as max_threads, under a name that is the same
 * for every vendor. Its row in keys.def is all that the readers, the writers, the rules file and
 * the command line know about it. */
#ifndef LB_MODEL_KEYS_H
#define LB_MODEL_KEYS_H

#include "base/slice.h"
#include "launchbounds.h"

/* Counts the rows. */
enum {
#define KEY(constant, ...) ROW_OF_##constant,
#include "model/keys.def"
#undef KEY
    KEY_COUNT
};

#define FOR_EACH_KEY(key) for (enum lb_key key = (enum lb_key)0; (int)(key) < KEY_COUNT; (key)++)

enum key_shape {
    SHAPE_COUNT, /* one number */
    SHAPE_SIZE,  /* x, y and z */
    SHAPE_RANGE  /* a least value, and a most or LB_NO_MAXIMUM */
};

/* What a key means, which decides what the policy allows. */
enum key_role {
    ROLE_MAXIMUM,   /* launches may not exceed it, and the code may rely on that */
    ROLE_REQUIRED,  /* launches have exactly this size, and the code may rely on that */
    ROLE_HINT,      /* nothing relies on it */
    ROLE_ALLOCATION /* steers the register allocator, and allows or forbids no launch */
};

/* A way of spelling keys. Formats may share one, as AMDGPU objects and assembly do. */
enum dialect {
    DIALECT_PTX,
    DIALECT_CUBIN,
    DIALECT_AMDGPU,    /* the metadata of code object v3 and later */
    DIALECT_AMDGPU_V2, /* the metadata of code object v2 */
    DIALECT_NVPTX_IR,
    DIALECT_AMDGPU_IR,
    DIALECT_COUNT
};

enum spelling_condition {
    AS_PRODUCT = 1,     /* a size is stored as one number */
    MANDATORY = 2,      /* no runtime takes a kernel without it */
    READ_ONLY = 4,      /* compared with a request, but never edited */
    AS_REGISTER_CAP = 8 /* the file holds only the cap that the compiler worked under */
};

/* One key in one dialect. */
struct spelling {
    const char *name;    /* NULL where the dialect has no place for the key */
    const char *summary; /* for --help; only in the dialects that messages use */
    unsigned conditions; /* enum spelling_condition */
    /* What the compiler writes where the source gives no bound, or 0. Such a key cannot be
     * stripped, and from this value up it bounds nothing. */
    uint32_t default_value;

    uint32_t order; /* in which LLVM writes it, from 1: in a PTX header, or in a group of v2 */

    /* PTX. An ISA is a .version as 100 * major + minor. */
    uint32_t first_isa;
    const char *old_name; /* in use before `renamed_isa` */
    uint32_t renamed_isa;

    uint8_t record;    /* cubin: the attribute's id in .nv.info.KERNEL */
    const char *group; /* code object v2: the map that holds the key */
};

enum ir_syntax {
    IR_ATTRIBUTE,  /* "name"="16,8" */
    IR_ATTACHMENT, /* !name !0 */
    IR_ANNOTATION  /* in !nvvm.annotations; for a size, the name takes an x, a y or a z */
};

enum ir_trait {
    IR_SYCL_ORDER = 1,      /* the last dimension comes first */
    IR_PER_DIMENSION = 2,   /* limits each of x, y and z, and not only their product */
    IR_REACHES_CALLERS = 4, /* on any function, it holds for each kernel that calls it */
    IR_LEAST_AND_MOST = 8,  /* "least,most" */
    IR_NEEDS_THREE = 16,    /* llc drops a module's whole note if it has fewer values */
    IR_ONE_VALUE = 32,
    IR_BLOCKS_ARE_CLUSTERS = 64, /* no value: it says that the grid counts clusters */
    /* llc reads the form for this target, so it is also the one that is written. */
    IR_NVPTX_READS = 128,
    IR_AMDGPU_READS = 256
};

/* One way in which LLVM IR, from any front end, can state a key. */
struct ir_form {
    enum ir_syntax syntax;
    const char *name; /* NULL past the last */
    unsigned traits;  /* enum ir_trait */
};

enum { MOST_IR_FORMS = 8 };

struct key_row {
    const char *name;
    const char *alias; /* may be NULL */
    enum key_shape shape;
    enum key_role role;
    enum lb_key partner;     /* of a maximum, its required form; and the reverse */
    bool of_cluster;         /* it counts the blocks of a cluster, which only some GPUs have */
    bool survives_strip_all; /* launches that give no value get this one, so they would change */
    struct spelling in[DIALECT_COUNT];
    struct ir_form ir[MOST_IR_FORMS];
};

extern const struct key_row lbi_key_rows[KEY_COUNT];

/* Inline, since each kernel consults each row many times. */
static inline const struct key_row *lbi_key(enum lb_key key)
{
    return &lbi_key_rows[key];
}

static inline const struct spelling *key_spelling(enum lb_key key, enum dialect dialect)
{
    return &lbi_key(key)->in[dialect];
}

static inline bool key_has_partner(enum lb_key key)
{
    return lbi_key(key)->role == ROLE_MAXIMUM || lbi_key(key)->role == ROLE_REQUIRED;
}

/* The spelling by which the users of `vendor` know the key. Messages and options use it. */
const struct spelling *lbi_key_for_vendor(enum lb_key key, enum lb_vendor vendor);
/* How many numbers a value takes at most: in general, and as `dialect` stores it. */
size_t lbi_shape_width(enum key_shape shape);
size_t lbi_key_width(enum lb_key key, enum dialect dialect);

/* Whether `name` is a key's, in any vendor's spelling, with or without the dot, and with '-' for
 * '_'. */
bool lbi_key_parse(struct slice name, enum lb_key *key);
/* The spelling nearest to `name`. */
const char *lbi_key_nearest(struct slice name);
/* The form of that syntax and name, and its key; or NULL. */
const struct ir_form *lbi_key_find_ir_form(enum ir_syntax syntax, struct slice name,
                                           enum lb_key *key);

#endif
