/* liblaunchbounds: read, check and edit the launch bounds of GPU kernels.
 *
 * The library never prints, never exits and has no mutable globals. A context,
 * with the rules made from it, belongs to one thread at a time; separate
 * contexts are independent. A callback must not start another call on its own
 * context, except for the lb_kernel_ functions.
 *
 * A call that lacks a pointer which it needs, or gets flags that it does not know,
 * returns LB_ERR_USAGE; or, if it has no status, NULL, 0 or LB_ABSENT.
 *
 * Structs that the caller allocates begin with `size`: zero them and set it to
 * their sizeof. Structs that the library fills only ever grow at the end. */
#ifndef LAUNCHBOUNDS_H
#define LAUNCHBOUNDS_H

#include <stddef.h>
#include <stdint.h>

/* The version of this header. lb_version gives that of the library. */
#define LB_VERSION_MAJOR 0
#define LB_VERSION_MINOR 3
#define LB_VERSION_PATCH 0

#if defined(__GNUC__)
#define LB_API __attribute__((visibility("default")))
#else
#define LB_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A call that meets several problems returns the highest status. */
enum lb_status {
    LB_OK,
    LB_ERR_FINDING, /* an error finding or a refused edit */
    LB_ERR_USAGE,
    LB_ERR_INPUT, /* input that cannot be parsed */
    LB_ERR_IO,
    LB_ERR_MEMORY
};

LB_API const char *lb_version(void);
LB_API const char *lb_status_string(enum lb_status status);

/* ---- One call, no structs ---- */

/* Applies `rules` (the text of a rules file; NULL only repairs) to a module.
 * On LB_OK, *output is a new buffer of *output_length bytes and then a NUL;
 * otherwise it is NULL. *diagnostics gets the messages, one per line, or NULL if
 * memory ran out. `output_length` and `diagnostics` may be NULL. Free both
 * buffers with lb_free. A NUL that ends PTX, as NVRTC's does, is accepted. */
LB_API enum lb_status lb_rewrite(const void *input, size_t length, const char *rules, char **output,
                                 size_t *output_length, char **diagnostics);
LB_API void lb_free(void *buffer);

/* ---- Diagnostics ---- */

enum lb_severity { LB_NOTE, LB_WARNING, LB_ERROR };

struct lb_location {
    const char *file;   /* NULL where the cause is an option */
    const char *member; /* the place inside a container, or NULL */
    uint64_t line;      /* from 1; 0 where there is none */
    uint64_t column;    /* from 1; 0 where a whole line is meant */
    uint64_t offset;    /* in binary input, from the start of the file or member */
    int has_offset;
};

/* Valid during the callback. `message` is valid UTF-8 without control characters. */
struct lb_diag {
    enum lb_severity severity;
    const char *id; /* stable, such as "loosen" */
    const char *message;
    const struct lb_location *location;
    const struct lb_diag *next_note;
    /* Messages name no program or option. Where the cure depends on the caller, this is its
     * stable name, such as "force-edit"; otherwise NULL. */
    const char *remedy;
    const char *remedy_subject; /* what the remedy needs, such as an architecture; may be empty */
};

struct lb_ctx;
typedef void lb_diag_fn(void *user, const struct lb_diag *diag);

/* `on_diag` may be NULL. Returns NULL when out of memory. */
LB_API struct lb_ctx *lb_ctx_new(lb_diag_fn *on_diag, void *user);
LB_API void lb_ctx_free(struct lb_ctx *ctx);
/* `option` is what follows -W: "error", "unbounded", "no-loosen", "no-error=loosen". */
LB_API enum lb_status lb_ctx_set_warning(struct lb_ctx *ctx, const char *option);

/* These two behave as snprintf: they return the length of the whole text. */

/* Writes "file(member):line:column", escaped; nothing where there is no file. */
LB_API size_t lb_location_format(const struct lb_location *location, char *out, size_t capacity);
/* Copies `text` with control characters and invalid UTF-8 written as \xNN. */
LB_API size_t lb_escape(const char *text, char *out, size_t capacity);

/* ---- Input and output ---- */

/* Either `data` and `length`, or `read`. */
struct lb_input {
    size_t size;
    const char *name;
    const void *data;
    size_t length;
    /* Returns the bytes read, 0 at the end, or a negated errno value. */
    ptrdiff_t (*read)(void *user, void *buffer, size_t capacity);
    /* Optional, beside `read`: maps the whole input, from its first byte, for
     * formats that do not stream. Returns 0 if it did; otherwise reading goes on. */
    int (*map)(void *user, const void **data, size_t *length);
    void *user;
};

struct lb_span {
    const void *data;
    size_t length;
};

struct lb_output {
    size_t size;
    const char *name;
    /* Takes all the spans, and returns 0 or an errno value. `changed` is 0 as long
     * as the output is a copy of the start of the input. */
    int (*write)(void *user, const struct lb_span *spans, size_t count, int changed);
    void *user;
};

/* ---- What to do ---- */

enum lb_key {
    LB_MAX_THREADS,
    LB_REQUIRED_THREADS,
    LB_HINT_THREADS,
    LB_MIN_BLOCKS,
    LB_MAX_REGISTERS,
    LB_MAX_CLUSTER_BLOCKS,
    LB_REQUIRED_CLUSTER_BLOCKS,
    LB_WAVES_PER_EU
};

/* A size is {X, Y, Z}, a count is {N, 1, 1}, and a range is {MIN, MAX, 1}, where MAX may be this.
 */
#define LB_NO_MAXIMUM UINT32_MAX

/* "max_threads" and so on; NULL past the last key. */
LB_API const char *lb_key_name(enum lb_key key);
/* 3 for a size, 2 for a range, 1 for a count. */
LB_API unsigned lb_key_dimensions(enum lb_key key);

enum lb_vendor { LB_ANY_VENDOR, LB_NVIDIA, LB_AMD };

/* A key as one vendor has it. */
struct lb_key_info {
    size_t size;
    const char *spelling; /* such as ".maxntid"; NULL if the vendor has no such key */
    const char *summary;  /* such as "the most threads per block" */
    unsigned values;      /* how many numbers the vendor stores */
    int can_set;          /* 0 for a key that is only read and checked */
};

/* Returns LB_ERR_USAGE past the last key, and for LB_ANY_VENDOR. */
LB_API enum lb_status lb_key_describe(enum lb_key key, enum lb_vendor vendor,
                                      struct lb_key_info *info);

enum lb_rules_flag {
    LB_FORCE = 1,      /* allow edits that loosen a bound */
    LB_IF_UNSET = 2,   /* set a key only where the kernel has none of its kind */
    LB_CLAMP = 4,      /* lower a min_blocks that does not fit */
    LB_SYCL_ORDER = 8, /* lb_rules_parse reverses sizes */
    /* The input is a finished build. A rule that matches nothing, a bound other than the one asked
     * for, a budget or launch that the input cannot confirm, and a rules file that is read after
     * this flag is set and is empty, are all errors. */
    LB_AUDIT = 16,
    /* The input is a step of someone's build, which must not fail for what no rule is about. An
     * error about any other kernel, or about the module's target, is only a warning, and that
     * kernel stays as it is. Clamping is for the module's own target as well as for
     * lb_rules_add_arch. */
    LB_IN_BUILD = 32,
    /* The architectures that are added after this flag is set select kernels, and each must select
     * one. NVIDIA's PTX or IR, as the whole input of a check or an edit, is checked for them. */
    LB_ARCH_SELECTS = 64,
    /* An option that a selected kernel cannot take, as its vendor lacks the key, is an error. */
    LB_STRICT_OPTIONS = 128
};

/* One request, applied to any number of inputs. After a failed call that builds
 * it, lb_process refuses it. Free it before its context. */
struct lb_rules;

LB_API struct lb_rules *lb_rules_new(struct lb_ctx *ctx);
LB_API void lb_rules_free(struct lb_rules *rules);
/* An unknown flag is reported, and counts as a failed call. */
LB_API void lb_rules_set_flags(struct lb_rules *rules, unsigned flags);
/* Limits the run to kernels that match any selected pattern. */
LB_API enum lb_status lb_rules_select(struct lb_rules *rules, const char *pattern);
/* Whether the patterns of lb_rules_select take a kernel of this name: a symbol, or a name as a
 * profiler prints it. 1 with no patterns; 0 for NULL. */
LB_API int lb_rules_selects(struct lb_rules *rules, const char *name);
/* Whether one of those patterns takes the kernel of this symbol with no use of a wildcard. */
LB_API int lb_rules_names(struct lb_rules *rules, const char *symbol);
/* Writes, as snprintf does, a pattern that matches this name (a symbol or a printed name):
 * readable, with wildcards escaped, free of the checkout path, and with its parameters only if
 * `with_parameters`. A name above the limit of 64 KiB gives its symbol, or its start and a '*'.
 * Returns 0 for an empty or NULL name, and when out of memory. */
LB_API size_t lb_pattern_from_name(const char *name, int with_parameters, char *out,
                                   size_t capacity);

enum lb_name_kind {
    LB_NAME_PLAIN,   /* "fill" or "fill.kd": a C kernel's symbol, or a C++ name that was cut down */
    LB_NAME_MANGLED, /* "_ZN3app4fillEPf" */
    LB_NAME_DEMANGLED /* "app::fill(float *)" */
};

/* A kernel's name in the forms that people and rules use. None depends on the checkout path. */
struct lb_name {
    enum lb_name_kind kind;
    const char *name, *signature;       /* without and with its parameters */
    const char *name_pattern, *pattern; /* the same two, as lb_pattern_from_name gives them */
    int is_whole; /* 0 if the text lacks a part, so that `pattern` may select other kernels too */
};

/* These two take a symbol or a printed name. */
LB_API enum lb_name_kind lb_name_classify(const char *text);
/* Free the result with lb_free. NULL when out of memory. */
LB_API struct lb_name *lb_name_read(const char *text);

struct lb_setting {
    enum lb_key key;
    uint32_t value[3];
    int strip; /* if not 0, remove the key; `value` is not read */
};

/* A fact: the program launches the kernel like this. What is not known is 0. */
struct lb_launch {
    size_t size;
    uint32_t block[3];
    uint32_t threads; /* per block; may be left 0 where `block` is given */
    uint32_t cluster[3];
    uint32_t dynamic_shared; /* bytes */
    uint64_t count, ns;      /* how many such launches there were, and their time in all */
    /* Static and dynamic shared memory together, where a profiler gives only their sum. */
    uint32_t shared;
    int has_dynamic_shared;  /* a `dynamic_shared` of 0 is stated, and does not mean "not known" */
    uint64_t cluster_blocks; /* per cluster; may be left 0 where `cluster` is given */
};

/* Whether a kernel with this bound could not be launched like that. */
LB_API int lb_setting_breaks_launch(const struct lb_setting *setting,
                                    const struct lb_launch *launch);

enum lb_budget_kind { LB_MAX_SPILLS, LB_MAX_STACK_BYTES, LB_MIN_OCCUPANCY /* in percent */ };

/* A limit that the compiled code must keep. */
struct lb_budget {
    enum lb_budget_kind kind;
    uint32_t limit;
};

enum lb_rule_flag {
    /* LB_FORCE for this rule's kernels, where the input is IR that is not yet optimised. */
    LB_RULE_FORCE = 1,
    /* A profiler saw its launches. It sees other libraries' kernels too, so they need not match. */
    LB_RULE_TRACED = 2
};

/* One rule, as in a rules file. It has either a pattern or a symbol. */
struct lb_rule {
    size_t size;
    const char *pattern;
    const char *symbol; /* matches this one symbol, byte for byte */
    const char *arch;   /* globs with commas between them; NULL for all */
    int if_unset;
    const struct lb_location *location; /* where messages say that it stands; may be NULL */
    const struct lb_setting *settings;
    size_t setting_count;
    const struct lb_launch *const *launches;
    size_t launch_count;
    const struct lb_budget *budgets;
    size_t budget_count;
    int clamp;      /* LB_CLAMP, for this rule's kernels */
    uint64_t flags; /* enum lb_rule_flag */
};

/* Copies all that it needs. Key by key, a later rule overrides an earlier one. */
LB_API enum lb_status lb_rules_add(struct lb_rules *rules, const struct lb_rule *rule);
/* With a pattern these two are short for lb_rules_add. With NULL they act as
 * an option: on every selected kernel, over every rule. */
LB_API enum lb_status lb_rules_set(struct lb_rules *rules, const char *pattern, enum lb_key key,
                                   const uint32_t value[3]);
LB_API enum lb_status lb_rules_strip(struct lb_rules *rules, const char *pattern, enum lb_key key);
/* Options as users type them: "16x8"; "256,2,4"; "minnctapersm,maxnreg". */
LB_API enum lb_status lb_rules_parse(struct lb_rules *rules, enum lb_key key, const char *text);
LB_API enum lb_status lb_rules_parse_launch_bounds(struct lb_rules *rules, const char *text);
LB_API enum lb_status lb_rules_parse_strip(struct lb_rules *rules, const char *text,
                                           enum lb_vendor vendor);
/* Architectures that ptxas will be given, as users type them: "sm_90"; "80;90a-real"; "8.6".
 * Without one, the file's .target. It also takes one AMDGPU name, such as "gfx90a". The one name
 * that is given for a vendor is the GPU of input that names none. */
LB_API enum lb_status lb_rules_add_arch(struct lb_rules *rules, const char *arch);
/* NVIDIA's among them, each once and as ptxas spells it; NULL past the last. The text is valid
 * until the next is added. */
LB_API const char *lb_rules_arch(const struct lb_rules *rules, size_t index);
/* Rewrites .target, and raises .version if that needs it. */
LB_API enum lb_status lb_rules_set_target(struct lb_rules *rules, const char *arch);
LB_API enum lb_status lb_rules_read_yaml(struct lb_rules *rules, const struct lb_input *input);
/* Textual LLVM IR. Select kernels first: conflicts in the others are not reported. */
LB_API enum lb_status lb_rules_read_ir(struct lb_rules *rules, const struct lb_input *input);
/* Calls `on_rule` for each rule that applies to a kernel of this name (a symbol or a printed name)
 * on `arch`; with NULL, on any. Rules are numbered from 0, in the order in which they were added.
 */
typedef void lb_rule_fn(void *user, size_t number, const struct lb_location *location);
LB_API enum lb_status lb_rules_find(struct lb_rules *rules, const char *name, const char *arch,
                                    lb_rule_fn *on_rule, void *user);
/* A hash of the rules from files and from lb_rules_add, in their order, for the key of a cache.
 * Comments, layout and files' names do not count, nor do options, flags and IR. It may differ
 * between releases. 0 only for NULL, and after a failed call. */
LB_API uint64_t lb_rules_fingerprint(const struct lb_rules *rules);
/* Whether a compiler made a part of this symbol from the path or the options of its source file. */
LB_API int lb_symbol_depends_on_checkout(const char *symbol);
/* After the last input: what has matched nothing, such as the `unused-rule` warning. */
LB_API enum lb_status lb_rules_report_unused(struct lb_rules *rules);

/* A selected kernel of an unlinked cubin (nvcc -rdc), and what its callees in all inputs ask. */
struct lb_link {
    const char *symbol;
    uint32_t sm;
    /* nvlink raises the kernel to these registers, and refuses a cap below them. They are those of
     * `callee`, a symbol; or 0 and NULL. The kernel's own static functions follow its bounds. */
    uint32_t registers;
    const char *callee;
    uint32_t all_registers; /* the same with those static functions, as they are compiled now */
    int is_whole; /* every callee was in the inputs, and none is called through a pointer */
};

/* After the last input. It knows the runs with LB_FOR_TUNING or the `extern-callee` warning. */
typedef void lb_link_fn(void *user, const struct lb_link *link);
LB_API enum lb_status lb_rules_list_links(struct lb_rules *rules, lb_link_fn *on_link, void *user);

/* ---- Kernels ---- */

/* Valid during the callback, as is all that these functions return. */
struct lb_kernel;

enum lb_stage { LB_BEFORE, LB_AFTER };
enum lb_presence { LB_ABSENT, LB_PRESENT, LB_UNKNOWN /* a macro argument */ };

LB_API const char *lb_kernel_symbol(const struct lb_kernel *kernel);
/* Demangled, without return type and parameters. */
LB_API const char *lb_kernel_name(struct lb_kernel *kernel);
/* The demangled name with its parameters, no return type, and nothing that depends on the checkout
 * path (anonymous namespaces, nvcc's static prefixes, .intern.HASH). A symbol that cannot be
 * demangled stands for itself, with a '*' for each such part. */
LB_API const char *lb_kernel_signature(struct lb_kernel *kernel);
/* "ptx", "cubin", "amdgpu", "amdgpu-asm" or "llvm-ir". */
LB_API const char *lb_kernel_format(const struct lb_kernel *kernel);
/* Empty where the input does not say. */
LB_API const char *lb_kernel_arch(const struct lb_kernel *kernel);
/* What a rule's `arch` is matched with. For a cubin that is the target of the PTX behind it. */
LB_API const char *lb_kernel_rule_arch(const struct lb_kernel *kernel);
LB_API const struct lb_location *lb_kernel_location(const struct lb_kernel *kernel);
LB_API enum lb_presence lb_kernel_bound(const struct lb_kernel *kernel, enum lb_stage stage,
                                        enum lb_key key, uint32_t value[3]);

/* The launches that the matching rules state. Returns LB_ERR_USAGE past the last. */
LB_API enum lb_status lb_kernel_launch(const struct lb_kernel *kernel, size_t index,
                                       struct lb_launch *launch);
/* Of those whose size is known, the one with the most time, and then the most frequent. Returns
 * LB_ERR_USAGE if there is none. */
LB_API enum lb_status lb_kernel_hottest_launch(const struct lb_kernel *kernel,
                                               struct lb_launch *launch);

/* What the options and rules ask for one key. The policy may still refuse it or set it aside. */
struct lb_request {
    size_t size;
    struct lb_setting setting;
    int if_unset;                       /* it yields to the kernel's own bound */
    const struct lb_location *location; /* with no file for an option */
};

/* These two return LB_ERR_USAGE where nothing is asked. */
LB_API enum lb_status lb_kernel_request(const struct lb_kernel *kernel, enum lb_key key,
                                        struct lb_request *request);
LB_API enum lb_status lb_kernel_budget(const struct lb_kernel *kernel, enum lb_budget_kind kind,
                                       uint32_t *limit);

/* What one rule says, by the number that lb_rules_find gives. They return LB_ERR_USAGE as
 * lb_kernel_launch and lb_kernel_request do, and past the last rule. */
LB_API enum lb_status lb_rules_launch(const struct lb_rules *rules, size_t number, size_t index,
                                      struct lb_launch *launch);
LB_API enum lb_status lb_rules_request(const struct lb_rules *rules, size_t number, enum lb_key key,
                                       struct lb_request *request);

/* ---- Processing ---- */

enum lb_option_flag {
    LB_REPORT_EDITS = 1,   /* an `edit` note for each change */
    LB_ONLY_INPUT = 2,     /* report unused rules in this call, so that as errors they fail it */
    LB_SKIP_HOST_ONLY = 4, /* a host file with no GPU code gets a note, and not an error */
    /* The status is a verdict, so what cannot be checked is an error, as in an audit. */
    LB_CHECK = 8,
    /* A search found this file. Unless it is surely GPU code, it is passed over in
     * silence and has no modules. GPU code that cannot be read is a `skipped-member`. */
    LB_SKIP_OTHER_FILES = 16,
    /* It is one of several files that count as one input, so a selected pattern need only match in
     * one of them. lb_rules_report_unused reports those that never did. */
    LB_PART_OF_INPUT = 32,
    /* The caller will compile the input again with other bounds. So code that cannot launch or is
     * over a budget is no finding, nor is a member or a part that lb_rules_add_arch rules out. */
    LB_FOR_TUNING = 64,
    /* The kernels are for a comparison. The rules only select them and state their launches, and
     * their bounds get no findings. GPU code that cannot be read is an error. */
    LB_FOR_COMPARING = 128
};

/* GPU code inside a container. Valid until the last of its kernels has been reported. */
struct lb_member {
    const struct lb_location *location;
    struct lb_span bytes; /* unpacked; text may end with NULs */
    /* The options for ptxas that a fatbin stores beside it, or none. They are as untrusted as the
     * rest of the input, and need not end with a NUL. */
    struct lb_span options;
    /* Members of one input that have the same number may be the same code for several targets:
     * those of one fatbin, or a device link's inputs and its output. */
    uint64_t unit;
};

/* The library starts no process. Where it needs another program's work, it asks its caller. */
enum lb_tool { LB_PTXAS, LB_LLVM_DIS, LB_LLVM_AS };

enum {
    /* The text will be assembled again: it must have the order of uses, and nothing may be dropped.
     */
    LB_LLVM_EXACT = 1,
    LB_LLVM_HASH = 2 /* the module has a hash, which llvm-as must compute again */
};

struct lb_tool_job {
    enum lb_tool tool;
    const struct lb_location *location; /* of the input */
    struct lb_span input;
    const char *arch;         /* for ptxas */
    struct lb_span options;   /* for ptxas, as in struct lb_member */
    unsigned llvm_version;    /* the major version that wrote the bitcode, or 0 */
    const char *llvm_release; /* all of that version, as "19.0.0git", or empty; untrusted */
    unsigned llvm_flags;

    /* The caller sets one of these two. It must stay valid until the next job. */
    struct lb_span output;
    const char *failure; /* why there is none, as a clause for a message */
    /* For ptxas, the caller may also set these, which make for a better message. */
    unsigned release; /* of the ptxas that ran: 129 for 12.9 */
    int is_missing;   /* the failure is that there is no such program */
    int error;        /* an errno value if it is the system's, as with a full disk */
};

struct lb_options {
    size_t size;
    enum lb_vendor vendor; /* input for the other vendor is an error */
    unsigned flags;
    void (*on_kernel)(void *user, struct lb_kernel *kernel);
    /* Called between the members of a container. */
    void (*on_progress)(void *user, uint64_t done, uint64_t total);
    void *user;
    /* Called for each module of GPU code inside a container, before its kernels. */
    void (*on_member)(void *user, const struct lb_member *member);
    /* Called for each kernel that lb_rules_select leaves out. It has no stage LB_AFTER. */
    void (*on_unselected)(void *user, struct lb_kernel *kernel);
    /* Called where a kernel cannot have its bounds: before on_kernel if they are refused, and after
     * it if they do not suit its setmaxnreg instructions. `reason` may be empty. */
    void (*on_refusal)(void *user, struct lb_kernel *kernel, const char *reason);
    /* Without it, an input that needs a tool is refused. It has a `user` of its own. */
    void (*run_tool)(void *user, struct lb_tool_job *job);
    void *tool_user;
};

/* As lb_rules_read_ir, but it also takes bitcode. Of `options` it uses run_tool and tool_user. */
LB_API enum lb_status lb_rules_read_bitcode(struct lb_rules *rules, const struct lb_input *input,
                                            const struct lb_options *options);

struct lb_result {
    size_t size;
    uint64_t kernels; /* those selected */
    uint64_t edits;   /* changes made or, without an output, due */
    uint64_t modules; /* of GPU code that were read */
    uint64_t ruled;   /* kernels that were held to a bound, a budget or a launch */
};

/* Reads one input and writes it, edited, to `output`; with NULL it only inspects.
 * `options` and `result` may be NULL. Unless it returns LB_OK, discard the output:
 * PTX then ends with a line that ptxas refuses. */
LB_API enum lb_status lb_process(struct lb_rules *rules, const struct lb_input *input,
                                 const struct lb_output *output, const struct lb_options *options,
                                 struct lb_result *result);

/* ---- Resources and occupancy ---- */

struct lb_resources {
    size_t size;
    uint32_t threads;          /* per block */
    uint32_t registers;        /* per thread; VGPRs on AMDGPU */
    uint32_t shared_bytes;     /* per block, static and dynamic; LDS on AMDGPU */
    uint32_t barriers;         /* NVIDIA only */
    uint32_t scalar_registers; /* this and the rest: AMDGPU only */
    uint32_t wave_size;
    uint32_t cu_mode; /* 1 in CU mode, 0 in WGP mode */
};

struct lb_occupancy {
    size_t size;
    uint32_t blocks;       /* NVIDIA: per SM. AMDGPU: per CU or WGP */
    uint32_t waves;        /* NVIDIA: warps per SM. AMDGPU: of whole groups, on the fullest SIMD */
    uint32_t max_waves;    /* the most that the hardware holds, in the same unit */
    const char *limit;     /* a resource, such as "registers"; "bound" if that refuses the launch */
    uint32_t threads;      /* per block */
    uint32_t percent;      /* of the wave slots that whole blocks fill, rounded to the nearest */
    uint32_t shared_bytes; /* per block, static and dynamic */
};

#define LB_NOT_RECORDED UINT32_MAX

/* What the compiler made of a kernel. Any number may be LB_NOT_RECORDED. */
struct lb_figures {
    size_t size;
    uint32_t registers;        /* per thread; VGPRs on AMDGPU */
    uint32_t scalar_registers; /* AMDGPU only */
    uint32_t shared_bytes;     /* static, without what the driver reserves; LDS on AMDGPU */
    uint32_t stack_bytes;      /* per thread, callees included */
    uint32_t spills;   /* spill and refill instructions in a cubin; spilled VGPRs on AMDGPU */
    uint32_t barriers; /* NVIDIA only */
    uint32_t launchable_threads;    /* the largest block that the code and its bounds allow */
    int cannot_launch;              /* with its own maximum, or with a block that the rules state */
    uint32_t scalar_spills;         /* this and the next two: AMDGPU only */
    uint32_t accumulator_registers; /* AGPRs */
    uint32_t wave_size;
    /* The counts as the file lists them. Those of spills may leave out some in called functions,
     * and an AMDGPU descriptor may allocate more registers. A cubin has only `noted_spills`. */
    uint32_t noted_registers, noted_scalar_registers, noted_spills, noted_scalar_spills;
};

/* Returns LB_ERR_USAGE for PTX and IR, which have none. */
LB_API enum lb_status lb_kernel_figures(const struct lb_kernel *kernel, enum lb_stage stage,
                                        struct lb_figures *figures);
/* At the stated launch with the most time, else the required size, else the maximum. Returns
 * LB_ERR_USAGE with none of those, and where a figure or the GPU's limits are not known. */
LB_API enum lb_status lb_kernel_occupancy(const struct lb_kernel *kernel, enum lb_stage stage,
                                          struct lb_occupancy *occupancy);

enum { LB_MOST_SPILL_LINES = 3 };

struct lb_spill_line {
    const char *file; /* as the compiler recorded it: any bytes, so escape it to show it */
    uint32_t line;
    uint32_t spills; /* spill and refill instructions */
};

/* What a kernel keeps on its stack. */
struct lb_stack_use {
    size_t size;
    size_t line_count;
    /* Those with the most spills first. File names are valid during the callback. */
    struct lb_spill_line lines[LB_MOST_SPILL_LINES];
    /* A constant that stands alone, or NULL: how to get the lines that are missing, or what a stack
     * without spills is for. */
    const char *remark;
};

/* Only a cubin that was built with -lineinfo or -G has lines. Its table is read when the first
 * kernel that spills asks. A damaged one is reported to the run's context, ends the run, and gives
 * LB_ERR_INPUT. For PTX and IR the result is empty. */
LB_API enum lb_status lb_kernel_stack_use(struct lb_kernel *kernel, struct lb_stack_use *use);

/* What an AMDGPU kernel's metadata records, with 0 for what it lacks. `threads` is the required
 * size, or else the flat limit. Returns LB_ERR_USAGE where the input records none. */
LB_API enum lb_status lb_kernel_resources(const struct lb_kernel *kernel, enum lb_stage stage,
                                          struct lb_resources *resources);
/* Returns LB_ERR_USAGE for an unknown architecture or a block of no threads. */
LB_API enum lb_status lb_occupancy_compute(const char *arch, const struct lb_resources *resources,
                                           struct lb_occupancy *occupancy);

/* ---- Records ---- */

/* A kernel's figures. Those up to LB_FIELD_WAVE_SIZE are as in struct lb_figures. */
enum lb_field {
    LB_FIELD_REGISTERS,
    LB_FIELD_SCALAR_REGISTERS,
    LB_FIELD_SHARED_BYTES,
    LB_FIELD_STACK_BYTES,
    LB_FIELD_SPILLS,
    LB_FIELD_LAUNCHABLE_THREADS,
    LB_FIELD_SCALAR_SPILLS,
    LB_FIELD_ACCUMULATOR_REGISTERS,
    LB_FIELD_WAVE_SIZE,
    /* As in struct lb_occupancy. */
    LB_FIELD_THREADS,
    LB_FIELD_BLOCKS,
    LB_FIELD_WAVES,
    LB_FIELD_MAX_WAVES,
    LB_FIELD_PERCENT,
    /* What the others are worked out from, and what a comparison needs beside them. */
    LB_FIELD_DYNAMIC_SHARED, /* of the launch that the occupancy is for */
    LB_FIELD_BARRIERS,
    LB_FIELD_CU_MODE,
    LB_FIELD_NOTED_REGISTERS,
    LB_FIELD_NOTED_SCALAR_REGISTERS,
    LB_FIELD_NOTED_SPILLS,
    LB_FIELD_NOTED_SCALAR_SPILLS,
    LB_FIELD_UNFIT_LAUNCHES /* of those that the rules state; not recorded if they state none */
};

enum lb_field_group { LB_IN_BASIS, LB_IN_RESOURCES, LB_IN_OCCUPANCY };

struct lb_field_info {
    const char *name; /* as in JSON, such as "stack_bytes" */
    enum lb_field_group group;
    const char *nvidia_heading, *amd_heading; /* NULL where that vendor's table has no column */
    const char *unit;                         /* what follows the number: "%" or "" */
    int worse; /* 1 if more is worse, -1 if less is, and 0 if neither is */
};

/* NULL past the last field. */
LB_API const struct lb_field_info *lb_field_describe(enum lb_field field);

struct lb_bound {
    enum lb_presence presence;
    uint32_t value[3]; /* 0 unless it is present */
};

enum lb_record_flag {
    LB_COMPILED = 1,      /* otherwise it has no figures */
    LB_CANNOT_LAUNCH = 2, /* as in struct lb_figures */
    LB_SAVED_BY_0_2 = 4,  /* that release counted some figures in other ways */
    LB_NOT_SELECTED = 8   /* from lb_rules_apply; a comparison leaves it out */
};

/* The arrays have room for the keys and fields of later releases. */
enum { LB_KEY_ROOM = 12, LB_FIELD_ROOM = 28 };

/* One kernel, as a listing shows it. It is a plain value, which only borrows what it points to. */
struct lb_record {
    size_t size;
    const char *symbol, *format, *arch; /* as the lb_kernel_ functions give them */
    const struct lb_location *location; /* may be NULL */
    const char *limit;                  /* of the occupancy, a constant; may be NULL */
    enum lb_vendor vendor;
    unsigned flags;                      /* enum lb_record_flag */
    struct lb_bound bounds[LB_KEY_ROOM]; /* by enum lb_key */
    uint32_t figures[LB_FIELD_ROOM];     /* by enum lb_field; any may be LB_NOT_RECORDED */
    uint64_t saved_line;                 /* in the listing that it was read from, or 0 */
    const char *ptx_target;              /* a cubin's, if it is not `arch`; NULL in a pair */
};

/* What it points to is valid during the callback. */
LB_API enum lb_status lb_kernel_record(const struct lb_kernel *kernel, enum lb_stage stage,
                                       struct lb_record *record);
/* For the caller to fill: a record with empty texts, no bounds and no figures. */
LB_API enum lb_status lb_record_clear(struct lb_record *record);
/* A copy that holds its texts and its location too. Free it with lb_free. NULL when out of memory.
 */
LB_API struct lb_record *lb_record_copy(const struct lb_record *record);
/* Works out the occupancy for another launch. Returns LB_ERR_USAGE, and leaves the record with no
 * occupancy, where its registers, its shared memory or its GPU's limits are not known. */
LB_API enum lb_status lb_record_set_launch(struct lb_record *record, uint32_t threads,
                                           uint32_t dynamic_shared);
/* Does for saved records what lb_process does for kernels: flags those that are not selected, and
 * gives the others their stated launches. Of the options, the vendor and LB_PART_OF_INPUT are read;
 * only with that flag does a match count for lb_rules_report_unused. */
LB_API enum lb_status lb_rules_apply(struct lb_rules *rules, struct lb_record *const *records,
                                     size_t count, const struct lb_options *options);
/* Writes, as snprintf does, what lb_kernel_name gives for this symbol; or, `with_parameters`, what
 * lb_kernel_signature does. Returns 0 for an empty or NULL symbol, and when out of memory. */
LB_API size_t lb_symbol_name(const char *symbol, int with_parameters, char *out, size_t capacity);

/* ---- Comparing two builds ---- */

enum lb_verdict {
    LB_WORSE,
    LB_UNCHECKED, /* only of a change: the earlier kernel has what can no longer be compared */
    LB_BETTER,
    LB_CHANGED,
    LB_NEW, /* this and the next: only of a pair */
    LB_GONE
};

enum lb_cause {
    LB_BOUND,
    LB_FIGURE,
    LB_LAUNCH,       /* the values are the launches that do not fit, stated or at its own bound */
    LB_COMPILED_CODE /* the later build has none for this GPU, of this kernel or of any */
};

struct lb_change {
    const char *name; /* a constant, as in JSON: "max_threads", "spills", "occupancy" */
    enum lb_verdict verdict;
    enum lb_cause cause;
    enum lb_key key;     /* for LB_BOUND */
    enum lb_field field; /* for LB_FIGURE */
    /* A figure is a count, and LB_ABSENT where it is not recorded. It is what was compared, which
     * need not be what either record has: occupancy is for one block on both sides. */
    struct lb_bound before, after;
};

/* Where the block comes from at which occupancy is compared. */
enum lb_block_source { LB_AT_LAUNCH, LB_AT_BOUND, LB_AT_DEFAULT };

/* A kernel that differs between two builds. It is valid during the callback. */
struct lb_pair {
    const struct lb_record *before, *after; /* NULL for a kernel that is new, or gone */
    enum lb_verdict verdict;                /* LB_WORSE also if a change is LB_UNCHECKED */
    int is_guess;                           /* the two may not be the same kernel */
    const struct lb_change *const *changes;
    size_t change_count;
    enum lb_block_source block_source;
    uint32_t threads;
    uint32_t percent; /* the later occupancy at that block, else the earlier; or LB_NOT_RECORDED */
    const struct lb_stack_use *stack; /* of `after`, if its spills or stack are worse; or NULL */
};

struct lb_diff_result {
    size_t size;
    uint64_t paired;       /* kernels that both builds have, changed or not */
    uint64_t compiled;     /* those of them that had figures before */
    const char *unchecked; /* a constant that says why nothing is confirmed; or NULL */
    /* The first two again, where copies count once, and PTX as one with its cubin. */
    uint64_t distinct, distinct_compiled;
};

/* Compares two builds. It belongs to no context, so `on_kernel` may add to it. */
struct lb_diff;

/* Returns NULL when out of memory. */
LB_API struct lb_diff *lb_diff_new(void);
LB_API void lb_diff_free(struct lb_diff *diff);
/* These two copy all that they need. After a failure, lb_diff_finish fails too. */
LB_API enum lb_status lb_diff_add(struct lb_diff *diff, enum lb_stage side,
                                  const struct lb_record *record);
LB_API enum lb_status lb_diff_add_kernel(struct lb_diff *diff, enum lb_stage side,
                                         struct lb_kernel *kernel);
/* Call it once. It reports the later build's kernels in their order, and then those that are gone.
 * It leaves out a kernel whose bounds and figures are as before. `result` may be NULL. */
typedef void lb_pair_fn(void *user, const struct lb_pair *pair);
LB_API enum lb_status lb_diff_finish(struct lb_diff *diff, lb_pair_fn *on_pair, void *user,
                                     struct lb_diff_result *result);

/* ---- GPUs ---- */

struct lb_gpu {
    size_t size;
    enum lb_vendor vendor;
    char name[32];   /* "sm_90a" for "compute_90a" or "9.0a"; "gfx90a" for "GFX90A:xnack-" */
    int has_limits;  /* this release knows them, so it can work out occupancy */
    uint32_t number; /* this and the next: NVIDIA only. 90 for sm_90a */
    char suffix;     /* 'a', 'f' or 0 */
};

/* Takes one name, in any form that lb_rules_add_arch does. Returns LB_ERR_USAGE for other text. */
LB_API enum lb_status lb_gpu_describe(const char *arch, struct lb_gpu *gpu);
/* Whether `gpu` runs machine code for `arch`, and whether PTX or IR for `target` compiles for it.
 */
LB_API int lb_gpu_runs(const char *gpu, const char *arch);
LB_API int lb_gpu_compiles(const char *gpu, const char *target);
/* The most registers per thread with which `blocks` blocks that use `resources` fit at once. 0 if
 * there is no such number, or where lb_occupancy_compute would fail. */
LB_API uint32_t lb_gpu_registers(const char *gpu, const struct lb_resources *resources,
                                 uint32_t blocks);

/* ---- Calls ---- */

/* What the functions of one module use. Free it before its context. */
struct lb_calls;

/* A kernel, together with all that it reaches by calls or by taking addresses. */
struct lb_reach {
    size_t size;
    const char *const *callees; /* their symbols, each once; valid until the next lb_calls_reach */
    size_t callee_count;
    int makes_calls;         /* also through a pointer, in PTX */
    int calls_external;      /* a callee has no body in this module */
    int uses_dynamic_shared; /* an array whose size the launch gives */
    int has_register_limit;  /* from amdgpu_num_vgpr or amdgpu_num_sgpr */
    int may_be_local;        /* as a static kernel is, so another file may have one of its name */
};

/* Takes PTX or textual LLVM IR, which it does not check. Returns NULL after reporting a failure. */
LB_API struct lb_calls *lb_calls_read(struct lb_ctx *ctx, const void *text, size_t length);
LB_API void lb_calls_free(struct lb_calls *calls);
/* Returns LB_ERR_USAGE for a symbol that the module lacks. */
LB_API enum lb_status lb_calls_reach(struct lb_calls *calls, const char *symbol,
                                     struct lb_reach *reach);

#ifdef __cplusplus
}
#endif

#endif
