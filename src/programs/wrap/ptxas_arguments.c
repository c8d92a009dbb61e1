/* Each option of ptxas has a long name, after two dashes, and a short one, after one dash. Neither
 * can be abbreviated. A value follows "=", or else is the next word, whatever that looks like.
 * Every other word is an input, wherever it stands; there is no "--".
 *
 * The table holds the options that take the next word, from `ptxas --help` of CUDA 12.9 to 13.2,
 * and tests/oracle/test_builds.py holds it to the installed ptxas. An option that is missing here
 * is taken to have no value. That matters only if its value names a file, which is then refused
 * unless it is PTX. */
#include "programs/wrap/ptxas_arguments.h"

#include "programs/cli/output.h"

struct ptxas_option {
    const char *long_name;
    const char *short_name; /* NULL if it does not take the next word */
    enum ptxas_role role;
};

static const struct ptxas_option options_with_values[] = {
    {"--Ofast-compile", "-Ofc", PTXAS_OTHER},
    {"--allow-expensive-optimizations", "-allow-expensive-optimizations", PTXAS_OTHER},
    /* These versions take it, though their help leaves it out. */
    {"--apply-controls", "-apply-controls", PTXAS_OTHER},
    {"--def-load-cache", "-dlcm", PTXAS_OTHER},
    {"--def-store-cache", "-dscm", PTXAS_OTHER},
    {"--device-function-maxrregcount", "-func-maxrregcount", PTXAS_OTHER},
    {"--device-stack-protector", "-device-stack-protector", PTXAS_OTHER},
    {"--entry", "-e", PTXAS_OTHER},
    /* nvcc passes this and --use-trace-pid, which the help leaves out too. */
    {"--fdevice-time-trace", NULL, PTXAS_OTHER},
    {"--fmad", "-fmad", PTXAS_OTHER},
    {"--force-load-cache", "-flcm", PTXAS_OTHER},
    {"--force-store-cache", "-fscm", PTXAS_OTHER},
    {"--gpu-name", "-arch", PTXAS_ARCH},
    {"--input-as-string", "-ias", PTXAS_HIDDEN_INPUT},
    {"--machine", "-m", PTXAS_OTHER},
    {"--maxntid", "-maxntid", PTXAS_MAXNTID},
    {"--maxrregcount", "-maxrregcount", PTXAS_MAXRREGCOUNT},
    {"--minnctapersm", "-minnctapersm", PTXAS_MINNCTAPERSM},
    /* -O has its level attached, or none. */
    {"--opt-level", NULL, PTXAS_OTHER},
    {"--options-file", "-optf", PTXAS_HIDDEN_INPUT},
    {"--output-file", "-o", PTXAS_OUTPUT},
    {"--position-independent-code", "-pic", PTXAS_OTHER},
    {"--register-usage-level", "-regUsageLevel", PTXAS_OTHER},
    {"--sanitize", "-sanitize", PTXAS_OTHER},
    {"--split-compile", "-split-compile", PTXAS_OTHER},
    {"--use-trace-pid", NULL, PTXAS_OTHER},
};

static const struct ptxas_option *find_option_with_value(struct slice name)
{
    for (size_t i = 0; i < COUNT_OF(options_with_values); i++) {
        const struct ptxas_option *option = &options_with_values[i];
        if (slice_is(name, option->long_name) ||
            (option->short_name && slice_is(name, option->short_name)))
            return option;
    }
    return NULL;
}

static enum ptxas_role role_of_lone_word(const char *word)
{
    if (output_is_descriptor(word))
        return PTXAS_HIDDEN_INPUT;
    if (strcmp(word, "--override-directive-values") == 0 ||
        strcmp(word, "-override-directive-values") == 0)
        return PTXAS_OVERRIDE;
    return word[0] == '-' ? PTXAS_OTHER : PTXAS_INPUT;
}

bool ptxas_arguments_next(struct ptxas_arguments *arguments, struct ptxas_word *argument)
{
    const char *word = arguments->rest[0];

    if (!word)
        return false;
    arguments->rest++;
    const struct slice name = slice_make(word, strcspn(word, "="));
    const struct ptxas_option *option = find_option_with_value(name);
    if (!option) {
        *argument = (struct ptxas_word){role_of_lone_word(word), word, ""};
        return true;
    }
    *argument = (struct ptxas_word){option->role, word, ""};
    if (word[name.length] == '=') {
        argument->value = word + name.length + 1;
    } else if (arguments->rest[0]) {
        argument->value = arguments->rest[0];
        arguments->rest++;
    }
    return true;
}
