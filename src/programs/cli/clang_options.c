/* Most of what an option means is in the IR, as attributes. These are the rest: they choose the
 * optimiser's passes, or are settings of the code generator. The spellings are those that
 * `clang -###` shows in versions 14 to 23. A name that ends with = takes a word or a number. */
#include "programs/cli/clang_options.h"

#include "base/text.h"

static const char *const levels[] = {"-O0", "-O1", "-O2",    "-O3", "-Os",
                                     "-Oz", "-Og", "-Ofast", "-O",  NULL};

static const char *const compiler_options[] = {"-fapprox-func",
                                               "-ffast-math",
                                               "-ffinite-math-only",
                                               "-ffp-contract=",
                                               "-fno-signed-zeros",
                                               "-fno-unroll-loops",
                                               "-freciprocal-math",
                                               "-funroll-loops",
                                               "-funsafe-math-optimizations",
                                               "-mcode-object-version=",
                                               "-menable-no-infs",
                                               "-menable-no-nans",
                                               "-menable-unsafe-fp-math",
                                               "-mreassociate",
                                               "-vectorize-loops",
                                               "-vectorize-slp",
                                               NULL};

/* After -mllvm, with one dash or two, and with or without a value. */
static const char *const llvm_options[] = {"amdgpu-atomic-optimizer-strategy",
                                           "amdgpu-coerce-illegal-types",
                                           "amdgpu-early-inline-all",
                                           "amdgpu-enable-max-ilp-scheduling-strategy",
                                           "amdgpu-function-calls",
                                           "amdgpu-internalize-symbols",
                                           "amdgpu-kernarg-preload-count",
                                           "amdgpu-mfma-vgpr-form",
                                           "amdgpu-promote-alloca-to-vector-limit",
                                           "amdgpu-sched-strategy",
                                           "amdgpu-schedule-metric-bias",
                                           "amdgpu-spill-sgpr-to-vgpr",
                                           "amdgpu-spill-vgpr-to-agpr",
                                           "amdgpu-sroa",
                                           "amdgpu-unroll-threshold-local",
                                           "amdgpu-unroll-threshold-private",
                                           "amdgpu-use-amdgpu-trackers",
                                           "amdhsa-code-object-version",
                                           "disable-promote-alloca-to-lds",
                                           "disable-promote-alloca-to-vector",
                                           "enable-post-misched",
                                           "greedy-reverse-local-assignment",
                                           "inline-threshold",
                                           "lsr-drop-solution",
                                           "pragma-unroll-threshold",
                                           "treat-scalable-fixed-error-as-warning",
                                           "unroll-count",
                                           "unroll-threshold",
                                           NULL};

static bool is_plain_word(const char *text)
{
    for (; *text; text++)
        if (!is_letter((uint8_t)*text) && !is_digit((uint8_t)*text) && !strchr("+-", *text))
            return false;
    return true;
}

static bool is_compiler_option(const char *word)
{
    const size_t name = strcspn(word, "=");
    const size_t length = name + (word[name] == '=');

    for (const char *const *option = compiler_options; *option; option++)
        if (slice_is(slice_make(word, length), *option))
            return is_plain_word(word + length);
    return false;
}

static bool is_llvm_option(const char *word)
{
    if (word[0] != '-')
        return false;
    word += word[1] == '-' ? 2 : 1;
    const size_t name = strcspn(word, "=");
    for (const char *const *option = llvm_options; *option; option++)
        if (slice_is(slice_make(word, name), *option))
            return is_plain_word(word + name + (word[name] == '='));
    return false;
}

static bool is_feature(const char *word)
{
    return (word[0] == '+' || word[0] == '-') && is_plain_word(word);
}

static bool takes_value(const char *const *word)
{
    return word[1] && has_word(WORDS("-mllvm", "-target-feature"), *word);
}

/* Every option for LLVM and every plug-in is stored, so that a reader can tell what it leaves out.
 */
char *clang_options_to_store(const char *const *job)
{
    struct buf text = new_buf();
    const char *level = "-O0";

    for (; *job; job++) {
        if (has_word(levels, *job)) {
            level = *job;
        } else if (takes_value(job)) {
            lbi_buf_printf(&text, " %s %s", job[0], job[1]);
            job++;
        } else if (is_compiler_option(*job) ||
                   starts_with_any(slice_of(*job), WORDS("-fpass-plugin=", "-fsanitize="))) {
            lbi_buf_printf(&text, " %s", *job);
        }
    }
    char *stored = string_printf("%s%s", level, lbi_buf_string(&text));
    lbi_buf_free(&text);
    return stored;
}

void clang_sort_stored_options(const char *stored, struct words *safe, struct words *unknown)
{
    struct words words = {0};

    words_split(&words, stored, " ");
    /* The driver would turn these on by itself. */
    words_add_all(safe, WORDS("-fno-vectorize", "-fno-slp-vectorize"));
    for (const char *const *word = words.list; word && *word; word++) {
        if (has_word(levels, *word)) {
            words_add(safe, *word);
        } else if (is_compiler_option(*word)) {
            words_add_all(safe, WORDS("-Xclang", *word));
        } else if (!takes_value(word)) {
            words_add(unknown, *word);
        } else {
            const bool is_for_llvm = strcmp(*word++, "-mllvm") == 0;
            if (is_for_llvm ? is_llvm_option(*word) : is_feature(*word))
                words_add_all(safe, WORDS("-Xclang", word[-1], "-Xclang", *word));
            else
                words_add(unknown, *word);
        }
    }
    words_free(&words);
}
