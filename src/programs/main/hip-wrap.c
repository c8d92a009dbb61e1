/* hip-wrap: the wrapper, for clang and hipcc. */
#include "programs/wrap/wrap.h"

int main(int argc, char **argv)
{
    return entry_run(&(struct entry){"hip-wrap", LB_AMD, wrap_main}, argc, argv);
}
