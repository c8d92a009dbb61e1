/* hip-wrap: makes a stand-in for clang or hipcc that applies rules before code generation. */
#include "programs/wrap/clang.h"
#include "programs/wrap/clang_toolkit.h"

static const struct back_end amd = {
    .program = "hip-wrap",
    .synopsis = "--make-toolkit DIR --compiler PROGRAM --rules FILE [--log FILE]",
    .summary = "Make a stand-in for clang or hipcc. What it compiles has the bounds of a rules\n"
               "file, as if the source had stated them.",
    .closing = "In a build, LAUNCHBOUNDS_RULES overrides the rules and LAUNCHBOUNDS_LOG the log.",
    .toolkit_usage = "--make-toolkit DIR --compiler PROGRAM --rules FILE",
    .toolkit_option = {OPTION_MAKE_TOOLKIT, 0, "make-toolkit", "DIR",
                       "put the stand-in into DIR/bin"},
    .source_option = {OPTION_SOURCE, 0, "compiler", "PROGRAM", "the real clang or hipcc"},
    .tool = {"compiler", NULL},
    .toolkit_steps = &clang_toolkit_steps,
    .stand_in = wrap_clang,
};

int main(int argc, char **argv)
{
    return wrapper_main(&amd, argc, argv);
}
