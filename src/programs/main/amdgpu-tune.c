/* amdgpu-tune: the tuner, for AMD's code. */
#include "programs/tune/tune.h"

int main(int argc, char **argv)
{
    return entry_run(&(struct entry){"amdgpu-tune", LB_AMD, tune_main}, argc, argv);
}
