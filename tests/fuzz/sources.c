/* The targets for where requests come from: a rules file, and IR that is read beside a module. */
#include <stdlib.h>

#include "fuzz/targets.h"
#include "support/outcome.h"

static const char kernels[] =
    ".version 8.0 .target sm_90\n"
    ".entry k() {}\n.entry plain() .maxntid 256 {}\n.entry one() .reqntid 64 {}\n"
    ".entry _ZN3app4gemmIfLi128EEEvPT_() .maxntid 512 .minnctapersm 2 {}\n.entry _ZTS3Box() {}\n";

const char *fuzz_rules(struct slice input)
{
    char *text = strndup((const char *)input.data, input.length);

    if (!text)
        abort();
    const unsigned flags = (unsigned)input.length % 8;
    const char *broken =
        broken_invariant((struct trial){.rules = text, .flags = flags}, slice_of(kernels), 0, 0);
    free(text);
    return broken;
}

const char *fuzz_ir(struct slice input)
{
    const char *broken = broken_invariant((struct trial){.ir = input}, slice_of(kernels), 0, 0);

    walk_calls(input);
    return broken ? broken : fuzz_edit(input);
}
