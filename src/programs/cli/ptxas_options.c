/* Each option of ptxas has a long name, after two dashes, and a short one, after one dash. Neither
 * can be abbreviated. A value follows "=", or else is the next word, whatever that looks like; only
 * -O has its level attached. Every other word is an input, wherever it stands; there is no "--".
 *
 * The table is from `ptxas --help` of CUDA 12.9 to 13.2, and tests/oracle/test_builds.py holds it
 * to the installed ptxas. An option that is missing here is taken to have no value. */
#include "programs/cli/ptxas_options.h"

#include "base/text.h"

enum {
    VALUE = PTXAS_TAKES_VALUE,
    CODE = PTXAS_AFFECTS_CODE,
    MESSAGES = PTXAS_AFFECTS_MESSAGES,
    INPUT = PTXAS_BRINGS_INPUT
};

static const struct ptxas_option {
    const char *long_name;
    const char *short_name; /* NULL: the long name, with one dash */
    unsigned flags;
} known_options[] = {
    {"--Ofast-compile", "-Ofc", VALUE | CODE},
    {"--allow-expensive-optimizations", NULL, VALUE | CODE},
    {"--compile-as-tools-patch", "-astoolspatch", CODE},
    {"--compile-only", "-c", CODE},
    {"--compiler-annotations", "-annotate", MESSAGES},
    {"--def-load-cache", "-dlcm", VALUE | CODE},
    {"--def-store-cache", "-dscm", VALUE | CODE},
    {"--device-debug", "-g", CODE},
    {"--device-function-maxrregcount", "-func-maxrregcount", VALUE | CODE},
    {"--device-stack-protector", NULL, VALUE | CODE},
    {"--disable-optimizer-constants", "-disable-optimizer-consts", CODE},
    {"--disable-warnings", "-w", MESSAGES},
    {"--dont-merge-basicblocks", "-no-bb-merge", CODE},
    {"--entry", "-e", VALUE},
    {"--extensible-whole-program", "-ewp", CODE},
    {"--fmad", NULL, VALUE | CODE},
    {"--force-load-cache", "-flcm", VALUE | CODE},
    {"--force-store-cache", "-fscm", VALUE | CODE},
    {"--g-tensor-memory-access-check", "-g-tmem-access-check", CODE},
    {"--generate-line-info", "-lineinfo", CODE},
    {"--gno-tensor-memory-access-check", "-gno-tmem-access-check", CODE},
    {"--gpu-name", "-arch", VALUE},
    {"--input-as-string", "-ias", VALUE | INPUT},
    {"--legacy-bar-warp-wide-behavior", NULL, CODE},
    {"--machine", "-m", VALUE},
    {"--make-errors-visible-at-exit", NULL, CODE},
    {"--maxntid", NULL, VALUE | CODE},
    {"--maxrregcount", NULL, VALUE | CODE},
    {"--minnctapersm", NULL, VALUE | CODE},
    {"--opt-level", "-O", VALUE | CODE},
    {"--optimize-float-atomics", "-opt-fp-atomics", CODE},
    {"--options-file", "-optf", VALUE | INPUT},
    {"--output-file", "-o", VALUE},
    {"--override-directive-values", NULL, CODE},
    {"--position-independent-code", "-pic", VALUE | CODE},
    {"--preserve-relocs", NULL, CODE},
    {"--register-usage-level", "-regUsageLevel", VALUE | CODE},
    {"--return-at-end", "-ret-end", CODE},
    {"--sanitize", NULL, VALUE | CODE},
    {"--sp-bounds-check", NULL, CODE},
    {"--split-compile", NULL, VALUE | CODE}, /* it changes the order of the symbols */
    {"--suppress-async-bulk-multicast-advisory-warning", NULL, MESSAGES},
    {"--suppress-debug-info", NULL, MESSAGES},
    {"--suppress-double-demote-warning", NULL, MESSAGES},
    {"--suppress-sparse-mma-advisory-info", NULL, MESSAGES},
    {"--suppress-stack-size-warning", NULL, MESSAGES},
    {"--verbose", "-v", MESSAGES},
    {"--warn-on-double-precision-use", "-warn-double-usage", MESSAGES},
    {"--warn-on-local-memory-usage", "-warn-lmem-usage", MESSAGES},
    {"--warn-on-spills", "-warn-spills", MESSAGES},
    {"--warning-as-error", "-Werror", MESSAGES},
    /* The help leaves these out. nvcc passes the two about traces; cuSOLVER is built with -uumn. */
    {"--apply-controls", NULL, VALUE},
    {"--fdevice-time-trace", "--fdevice-time-trace", VALUE},
    {"--use-trace-pid", "--use-trace-pid", VALUE},
    {"-uumn", "-uumn", CODE},
};

static const struct ptxas_option *find_option(struct slice name)
{
    for (const struct ptxas_option *option = known_options;
         option < known_options + COUNT_OF(known_options); option++)
        if (slice_is(name, option->long_name) ||
            slice_is(name, option->short_name ? option->short_name : option->long_name + 1))
            return option;
    return NULL;
}

bool ptxas_next_argument(const char *const **rest, struct ptxas_argument *argument)
{
    const char *const *words = *rest;

    if (!words || !words[0])
        return false;
    const char *word = words[0];
    const bool is_level = slice_starts(slice_of(word), "-O") && !is_letter((uint8_t)word[2]);
    const size_t length = is_level ? strlen("-O") : strcspn(word, "=");
    const struct ptxas_option *option = find_option(slice_make(word, length));

    *argument = (struct ptxas_argument){words, 1, "", "", word[0] == '-' ? 0 : PTXAS_IS_INPUT};
    if (option) {
        argument->name = option->long_name;
        argument->flags = option->flags;
        argument->value = word + length + (word[length] == '=');
        if ((option->flags & VALUE) && !word[length] && !is_level && words[1])
            argument->value = words[argument->word_count++];
    }
    *rest += argument->word_count;
    return true;
}

const char *ptxas_option_value(const char *const *list, const char *name)
{
    struct ptxas_argument argument;
    const char *value = NULL;

    while (ptxas_next_argument(&list, &argument))
        if (strcmp(argument.name, name) == 0)
            value = argument.value;
    return value;
}

static bool is_safe(const struct ptxas_argument *argument)
{
    const struct slice value = slice_of(argument->value);

    for (size_t i = 0; i < value.length; i++)
        if (!is_letter(value.data[i]) && !is_digit(value.data[i]) && value.data[i] != ',')
            return false;
    return (argument->flags & (CODE | MESSAGES)) &&
           (value.length > 0) == ((argument->flags & VALUE) != 0);
}

void ptxas_sort_stored_options(const char *stored, struct words *safe, struct words *unknown)
{
    struct words words = {0};
    struct ptxas_argument argument;

    words_split(&words, stored, " \t\n\v\f\r");
    for (const char *const *rest = words.list; ptxas_next_argument(&rest, &argument);) {
        if (!is_safe(&argument)) {
            for (size_t i = 0; i < argument.word_count; i++)
                words_add(unknown, argument.words[i]);
        } else if (argument.flags & CODE) {
            words_add(safe, argument.name);
            if (argument.flags & VALUE)
                words_add(safe, argument.value);
        }
    }
    words_free(&words);
}
