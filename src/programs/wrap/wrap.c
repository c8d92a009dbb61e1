/* Tells who is calling, the user or a build, and reads the user's options. */
#include "programs/wrap/wrap.h"

#include <stdlib.h>

#include "programs/cli/arguments.h"
#include "programs/cli/output.h"
#include "programs/wrap/clang.h"
#include "programs/wrap/launcher.h"
#include "programs/wrap/nvcc.h"

/* A build passes no options to the wrapper: its user can change only the rules and the source. */
static const struct advice wrapper_advice[] = {
    {REMEDY_FORCE_EDIT, " with other bounds in the source, or change the rule", NULL},
    {REMEDY_FORCE_RAISE, "; to raise it, change the bounds in the source", NULL},
    {REMEDY_CLAMP, "; a rule can ask for that, or say clamp: true", NULL},
    {REMEDY_CLAMP_EACH, "; a rule can ask for that, or say clamp: true", NULL},
    {REMEDY_NAME_ARCH, "; name the GPU, as in -mcpu=", ""},
    {NULL, NULL, NULL},
};

/* ---- Called by a build ---- */

/* A caller may have passed any name at all as argv[0]. NULL after reporting a failure. */
static const char *find_self(const char *name, struct reporter *reporter)
{
    const char *self = kept(spawn_find(name, NULL));

    if (!self)
        self = kept(path_resolve("/proc/self/exe"));
    if (!self)
        report_io(reporter, name, "find this program");
    return self;
}

static bool read_settings(struct stand_in *stand_in, bool is_compiler)
{
    struct settings *settings = &stand_in->settings;

    /* The subcommand serves both kinds of toolkit. */
    if (is_compiler && stand_in->is_subcommand && find_toolkit(TOOLKIT_OF_CLANG, stand_in->self))
        settings->kind = TOOLKIT_OF_CLANG;
    if (!settings_read_toolkit(settings, stand_in->self, stand_in->reporter))
        return false;
    if (is_compiler && !settings->toolkit) {
        report(stand_in->reporter, LB_ERROR, "tool", stand_in->self,
               "this is not in a toolkit; make one with --make-toolkit");
        return false;
    }
    settings_read_environment(settings);
    return settings_check_log(settings, stand_in->reporter);
}

static int stand_in_for_compiler(struct stand_in *stand_in)
{
    cache_identify_toolkit(stand_in->settings.toolkit, stand_in->argv);
    return stand_in->settings.kind == TOOLKIT_OF_NVCC ? stand_in_for_nvcc(stand_in)
                                                      : stand_in_for_clang(stand_in);
}

/* `argv` is what the real program would have got: the compiler, or else a step of nvcc's. */
static int serve_build(const struct entry *entry, char **argv, bool is_compiler)
{
    struct reporter reporter = reporter_new(entry->name, wrapper_advice);
    struct stand_in stand_in = {.argv = (const char *const *)argv,
                                .self = find_self(argv[0], &reporter),
                                .is_subcommand = entry->vendor == LB_ANY_VENDOR,
                                .reporter = &reporter,
                                .settings.kind =
                                    entry->vendor == LB_AMD ? TOOLKIT_OF_CLANG : TOOLKIT_OF_NVCC};
    int status = EXIT_TROUBLE;

    if (stand_in.self && read_settings(&stand_in, is_compiler))
        status = is_compiler ? stand_in_for_compiler(&stand_in) : stand_in_for_step(&stand_in);
    scratch_remove();
    lb_rules_free(stand_in.rules);
    lb_ctx_free(stand_in.ctx);
    words_free(&stand_in.settings.rules);
    return status;
}

static bool has_name_of_step(const char *path)
{
    return has_word(WORDS("ptxas", "cicc", "fatbinary"), path_last_name(path));
}

/* Someone may have linked to a toolkit's ptxas under another name. */
bool wrap_is_called_as_step(const char *name)
{
    if (strcmp(path_last_name(name), "launchbounds") == 0)
        return false;
    const char *path = has_name_of_step(name) ? name : kept(spawn_find(name, NULL));
    for (size_t links = 0; path && links < MOST_LINKS; links++) {
        if (has_name_of_step(path))
            return true;
        path = kept(path_read_link(path));
    }
    return false;
}

int wrap_step_main(const struct entry *entry, int argc, char **argv)
{
    (void)argc;
    return serve_build(entry, argv, false);
}

/* ---- Called by its user ---- */

enum { OPTION_MAKE_TOOLKIT = 1, OPTION_REAL, OPTION_RULES, OPTION_LOG, OPTION_KEEP };

/* clang's toolkit serves all that clang compiles, CUDA too: it edits the IR, and needs no ptxas. */
static bool find_any_compiler(struct maker *maker)
{
    const char *compiler = find_program(maker->request->real, NULL, maker->reporter);
    struct captured answer;

    if (!compiler)
        return false;
    const bool has_run = spawn_capture(maker->reporter, WORDS(compiler, "--version"), -1, &answer);
    const bool is_nvcc = strstr(lbi_buf_string(&answer.output), "Cuda compiler driver") != NULL;
    captured_free(&answer);
    if (!has_run)
        return false;
    return is_nvcc ? nvcc_toolkit_find_by_compiler(maker, compiler) : clang_toolkit_find(maker);
}

#define OVERRIDES "In a build, LAUNCHBOUNDS_RULES overrides the rules and LAUNCHBOUNDS_LOG the log."

/* How the ways in differ, by their vendor. */
static const struct way_in {
    const char *synopsis, *summary, *closing;
    const char *needed; /* the options that --make-toolkit cannot do without */
    const char *toolkit_help;
    struct option_spec real_option;
    bool (*find_real)(struct maker *maker);
} ways_in[] = {
    [LB_ANY_VENDOR] =
        {"[--rules FILE]... [--log FILE] [--keep DIR] -- COMPILER ARGUMENT...\n"
         "       launchbounds wrap --make-toolkit DIR --compiler PROGRAM [--rules FILE]... [--log "
         "FILE]",
         "Run nvcc, clang or hipcc, so that each kernel gets the bounds of the rules, as if\n"
         "its source had stated them. For a build that takes only a compiler's path, make\n"
         "a toolkit, whose stand-in does the same.",
         OVERRIDES,
         "-- COMPILER ARGUMENT..., or --make-toolkit DIR --compiler PROGRAM",
         "put the stand-in into DIR/bin",
         {OPTION_REAL, 0, "compiler", "PROGRAM", "the real nvcc, clang or hipcc"},
         find_any_compiler},
    [LB_NVIDIA] =
        {"PTXAS_ARGUMENT...\n"
         "       ptxas-wrap --make-toolkit DIR --cuda DIR --rules FILE [--log FILE]",
         "Apply a rules file to ptxas's input, and run the real ptxas on the result;\n"
         "or make a CUDA toolkit whose nvcc applies it.",
         "Without a toolkit, LAUNCHBOUNDS_RULES names the rules, LAUNCHBOUNDS_PTXAS the "
         "real\nptxas and LAUNCHBOUNDS_LOG the log. Given alone, --version goes to ptxas.",
         "--make-toolkit DIR --cuda CUDA_DIR --rules FILE",
         "make DIR a toolkit whose ptxas is this wrapper",
         {OPTION_REAL, 0, "cuda", "DIR", "the real CUDA toolkit"},
         nvcc_toolkit_find_by_directory},
    [LB_AMD] = {"--make-toolkit DIR --compiler PROGRAM --rules FILE [--log FILE]",
                "Make a stand-in for clang or hipcc. What it compiles has the bounds of a rules\n"
                "file, as if the source had stated them.",
                OVERRIDES,
                "--make-toolkit DIR --compiler PROGRAM --rules FILE",
                "put the stand-in into DIR/bin",
                {OPTION_REAL, 0, "compiler", "PROGRAM", "the real clang or hipcc"},
                clang_toolkit_find},
};

/* The -- is needed. A ccache before the launcher may move it among the compiler's words, and first
 * leaves it out to preprocess. When that fails, ccache runs the command as it was given. */
static bool is_launch(const struct toolkit_request *request, const struct arguments *arguments)
{
    char **command = arguments->after_dashes;

    return request->is_subcommand && command && command[0] &&
           arguments_first(arguments, OPERAND) == command[0] &&
           !arguments_has(arguments, OPTION_MAKE_TOOLKIT) && !arguments_has(arguments, OPTION_REAL);
}

static bool read_request(struct toolkit_request *request, const struct arguments *arguments,
                         const struct command *command, const char *needed,
                         struct reporter *reporter)
{
    static const int single[] = {OPTION_MAKE_TOOLKIT, OPTION_REAL, OPTION_LOG, OPTION_KEEP};
    const bool is_toolkit = !is_launch(request, arguments);
    const char *path = NULL;

    if (!arguments_check_once(arguments, command, reporter, single, COUNT_OF(single)))
        return false;
    request->directory = arguments_first(arguments, OPTION_MAKE_TOOLKIT);
    request->real = arguments_first(arguments, OPTION_REAL);
    request->log = arguments_first(arguments, OPTION_LOG);
    const bool lacks_rules = !request->is_subcommand && !arguments_has(arguments, OPTION_RULES);
    if (is_toolkit &&
        (!request->directory || !request->real || lacks_rules || arguments_has(arguments, OPERAND)))
        return report_usage(reporter, "expected %s; see --help", needed);
    if (is_toolkit && arguments_has(arguments, OPTION_KEEP))
        return report_usage(
            reporter, "a toolkit cannot --keep; run launchbounds wrap --keep DIR -- COMPILER");
    for (size_t cursor = 0; (path = arguments_next(arguments, OPTION_RULES, &cursor));) {
        if (output_is_descriptor(path))
            return report_usage(
                reporter,
                "each step of a compile reads the rules, so '%s' will not do; name a file", path);
        words_add(&request->rules, path);
    }
    return true;
}

static int launch(struct toolkit_request *request, const struct arguments *arguments,
                  struct reporter *reporter)
{
    const char *keep = arguments_first(arguments, OPTION_KEEP);
    struct settings from_environment = {0};

    settings_read_environment(&from_environment);
    words_free(&from_environment.rules);
    if (request->rules.count == 0 && !keep && !from_environment.has_rules_from_environment) {
        report(reporter, LB_ERROR, "usage", NULL, "nothing to do; give --rules FILE or --keep DIR");
        return EXIT_TROUBLE;
    }
    if (request->rules.count == 0)
        words_add(&request->rules, "/dev/null");
    return launcher_run(request, keep, (const char *const *)arguments->after_dashes, reporter);
}

static int serve_user(const struct entry *entry, int argc, char **argv)
{
    const struct way_in *way = &ways_in[entry->vendor];
    const struct option_spec options[] = {
        {OPTION_MAKE_TOOLKIT, 0, "make-toolkit", "DIR", way->toolkit_help},
        way->real_option,
        {OPTION_RULES, 0, "rules", "FILE", "the rules that it applies; repeatable"},
        {OPTION_LOG, 0, "log", "FILE", "where it appends each edit and warning"}};
    static const struct option_spec keep = {
        OPTION_KEEP, 0, "keep", "DIR",
        "save each compile's PTX or IR there, for launchbounds tune"};
    struct command command = {.program = entry->name,
                              .synopsis = way->synopsis,
                              .summary = way->summary,
                              .closing = way->closing};
    struct reporter reporter = reporter_new(entry->name, wrapper_advice);
    struct toolkit_request request = {.find_real = way->find_real,
                                      .is_subcommand = entry->vendor == LB_ANY_VENDOR};
    struct arguments arguments;

    command_add(&command, options, COUNT_OF(options));
    if (request.is_subcommand)
        command_add(&command, &keep, 1);
    const enum arguments_outcome outcome =
        arguments_read(&arguments, &command, &reporter, argc, argv);
    int status = outcome == ARGUMENTS_ANSWERED ? EXIT_CLEAN : EXIT_TROUBLE;
    if (outcome == ARGUMENTS_READ &&
        read_request(&request, &arguments, &command, way->needed, &reporter)) {
        /* A subcommand's argv[0] is its own name. Without /proc, PATH must tell. */
        const char *command_name =
            path_is_link("/proc/self/exe") ? "/proc/self/exe" : "launchbounds";
        request.self = find_self(request.is_subcommand ? command_name : argv[0], &reporter);
        if (request.self && is_launch(&request, &arguments))
            status = launch(&request, &arguments, &reporter);
        else if (request.self)
            status = (int)toolkit_make(&request, &reporter);
    }
    words_free(&request.rules);
    free(arguments.list);
    return status == EXIT_CLEAN ? report_finish(&reporter, EXIT_CLEAN) : status;
}

/* ptxas-wrap also takes ptxas's place under its own name. --help is then ours, but --version is
 * ptxas's: Triton and XLA read it. */
static bool has_arguments_of_ptxas(char **argv)
{
    for (char **word = argv + 1; *word; word++) {
        const char *option =
            starts_with_any(slice_of(*word), WORDS("--make-toolkit", "--cuda", "--rules", "--log"));
        if (option && strlen(option) == strcspn(*word, "="))
            return false;
    }
    return argv[1] && !has_word(WORDS("--help", "-h"), argv[1]);
}

int wrap_main(const struct entry *entry, int argc, char **argv)
{
    if (argc >= 3 && strcmp(argv[1], STAND_IN_OPTION) == 0)
        return serve_build(entry, argv + 2, true);
    if (entry->vendor == LB_NVIDIA && (has_name_of_step(argv[0]) || has_arguments_of_ptxas(argv)))
        return serve_build(entry, argv, false);
    return serve_user(entry, argc, argv);
}
