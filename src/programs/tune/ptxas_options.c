/* Stored options come from the input, and some of ptxas's read or write files. So only those in the
 * table are passed on, and only with a plain value. The names are from `ptxas --help` of CUDA 13.0,
 * except -uumn, which is undocumented; cuSOLVER is built with it. */
#include "programs/tune/ptxas_options.h"

#include "base/text.h"

enum effect { ON_CODE, ON_MESSAGES };

static const struct known_option {
    const char *long_name, *short_name;
    bool takes_value;
    enum effect effect;
} known_options[] = {
    {"--Ofast-compile", "-Ofc", true, ON_CODE},
    {"--allow-expensive-optimizations", "-allow-expensive-optimizations", true, ON_CODE},
    {"--compile-as-tools-patch", "-astoolspatch", false, ON_CODE},
    {"--compile-only", "-c", false, ON_CODE},
    {"--def-load-cache", "-dlcm", true, ON_CODE},
    {"--def-store-cache", "-dscm", true, ON_CODE},
    {"--device-debug", "-g", false, ON_CODE},
    {"--device-function-maxrregcount", "-func-maxrregcount", true, ON_CODE},
    {"--device-stack-protector", "-device-stack-protector", true, ON_CODE},
    {"--disable-optimizer-constants", "-disable-optimizer-consts", false, ON_CODE},
    {"--dont-merge-basicblocks", "-no-bb-merge", false, ON_CODE},
    {"--extensible-whole-program", "-ewp", false, ON_CODE},
    {"--fmad", "-fmad", true, ON_CODE},
    {"--force-load-cache", "-flcm", true, ON_CODE},
    {"--force-store-cache", "-fscm", true, ON_CODE},
    {"--g-tensor-memory-access-check", "-g-tmem-access-check", false, ON_CODE},
    {"--generate-line-info", "-lineinfo", false, ON_CODE},
    {"--gno-tensor-memory-access-check", "-gno-tmem-access-check", false, ON_CODE},
    {"--legacy-bar-warp-wide-behavior", "-legacy-bar-warp-wide-behavior", false, ON_CODE},
    {"--make-errors-visible-at-exit", "-make-errors-visible-at-exit", false, ON_CODE},
    {"--maxntid", "-maxntid", true, ON_CODE},
    {"--maxrregcount", "-maxrregcount", true, ON_CODE},
    {"--minnctapersm", "-minnctapersm", true, ON_CODE},
    {"--opt-level", "-O", true, ON_CODE},
    {"--optimize-float-atomics", "-opt-fp-atomics", false, ON_CODE},
    {"--override-directive-values", "-override-directive-values", false, ON_CODE},
    {"--position-independent-code", "-pic", true, ON_CODE},
    {"--preserve-relocs", "-preserve-relocs", false, ON_CODE},
    {"--register-usage-level", "-regUsageLevel", true, ON_CODE},
    {"--return-at-end", "-ret-end", false, ON_CODE},
    {"--sanitize", "-sanitize", true, ON_CODE},
    {"--sp-bounds-check", "-sp-bounds-check", false, ON_CODE},
    {"-uumn", "-uumn", false, ON_CODE},
    {"--compiler-annotations", "-annotate", false, ON_MESSAGES},
    {"--disable-warnings", "-w", false, ON_MESSAGES},
    {"--split-compile", "-split-compile", true, ON_MESSAGES},
    {"--suppress-async-bulk-multicast-advisory-warning",
     "-suppress-async-bulk-multicast-advisory-warning", false, ON_MESSAGES},
    {"--suppress-debug-info", "-suppress-debug-info", false, ON_MESSAGES},
    {"--suppress-double-demote-warning", "-suppress-double-demote-warning", false, ON_MESSAGES},
    {"--suppress-sparse-mma-advisory-info", "-suppress-sparse-mma-advisory-info", false,
     ON_MESSAGES},
    {"--suppress-stack-size-warning", "-suppress-stack-size-warning", false, ON_MESSAGES},
    {"--verbose", "-v", false, ON_MESSAGES},
    {"--warn-on-double-precision-use", "-warn-double-usage", false, ON_MESSAGES},
    {"--warn-on-local-memory-usage", "-warn-lmem-usage", false, ON_MESSAGES},
    {"--warn-on-spills", "-warn-spills", false, ON_MESSAGES},
    {"--warning-as-error", "-Werror", false, ON_MESSAGES},
};

/* Sets *value to what the word holds besides the name, as in "-O2" and "--fmad=false". */
static const struct known_option *find_option(struct slice word, struct slice *value)
{
    const bool is_level = slice_starts(word, "-O") && is_digit(slice_at(word, strlen("-O")));
    const size_t name_length = is_level ? strlen("-O") : slice_find(word, 0, '=');
    const struct slice name = slice_range(word, 0, name_length);

    *value = slice_from(word, is_level ? name_length : name_length + 1);
    for (size_t i = 0; i < COUNT_OF(known_options); i++)
        if (slice_is(name, known_options[i].long_name) ||
            slice_is(name, known_options[i].short_name))
            return &known_options[i];
    return NULL;
}

/* Empty after the last. */
static struct slice next_word(struct slice *rest)
{
    const struct slice text = lbi_text_trim_start(*rest);
    size_t end = 0;

    while (end < text.length && !is_space(text.data[end]))
        end++;
    *rest = slice_from(text, end);
    return slice_range(text, 0, end);
}

static bool is_plain_value(struct slice value)
{
    for (size_t i = 0; i < value.length; i++)
        if (!is_letter(value.data[i]) && !is_digit(value.data[i]) && value.data[i] != ',')
            return false;
    return value.length > 0;
}

static bool user_passes(const struct tuner *tuner, struct slice word)
{
    for (size_t i = 0; i < tuner->arguments.count; i++)
        if (tuner->arguments.list[i].id == OPTION_COMPILER_OPTION &&
            slice_is(word, tuner->arguments.list[i].value))
            return true;
    return false;
}

static void add_stored_options(struct tuner *tuner, struct module *module, struct buf *unknown)
{
    struct slice rest = slice_of(module->stored_options);

    for (struct slice word = next_word(&rest); word.length > 0; word = next_word(&rest)) {
        struct slice value;
        const struct known_option *option = find_option(word, &value);

        if (option && option->takes_value && value.length == 0)
            value = next_word(&rest);
        if (!option || (option->takes_value ? !is_plain_value(value) : value.length > 0)) {
            if (!user_passes(tuner, word))
                lbi_buf_printf(unknown, " %.*s", SLICE_ARGS(word));
        } else if (option->effect == ON_CODE) {
            argv_add(&module->options, option->long_name);
            if (option->takes_value)
                argv_add(&module->options, lbi_arena_copy(&tuner->strings, value));
        }
    }
}

/* Of two values for one option, ptxas takes the last. */
void ptxas_options_gather(struct tuner *tuner, struct module *module)
{
    struct buf unknown = buf_new(tuner->memory);

    add_stored_options(tuner, module, &unknown);
    if (unknown.length > 0) {
        report(tuner->reporter, LB_NOTE, "unsupported", tuner->input.name,
               "%s was built with ptxas options that are not known, so they are left out:%.*s; "
               "if they are safe to run, pass each word with --ptxas-option",
               module->member, SLICE_ARGS(buf_slice(&unknown)));
        for (size_t i = 0; i < module->kernel_count; i++)
            module->kernels[i].guesses[GUESS_OPTIONS] = true;
    }
    lbi_buf_free(&unknown);
    for (size_t i = 0; i < tuner->arguments.count; i++)
        if (tuner->arguments.list[i].id == OPTION_COMPILER_OPTION)
            argv_add(&module->options, tuner->arguments.list[i].value);
}

bool ptxas_options_have(const struct module *module, const char *long_name)
{
    FOR_EACH_ITEM (const char *const, word, module->options) {
        struct slice value;
        const struct known_option *option = find_option(slice_of(*word), &value);
        if (option && strcmp(option->long_name, long_name) == 0)
            return true;
    }
    return false;
}
