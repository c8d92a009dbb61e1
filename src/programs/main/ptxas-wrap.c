/* ptxas-wrap: the wrapper, for nvcc and ptxas. */
#include "programs/wrap/wrap.h"

int main(int argc, char **argv)
{
    return entry_run(&(struct entry){"ptxas-wrap", LB_NVIDIA, wrap_main}, argc, argv);
}
