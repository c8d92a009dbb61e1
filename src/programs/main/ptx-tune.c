/* ptx-tune: the tuner, for NVIDIA's code. */
#include "programs/tune/tune.h"

int main(int argc, char **argv)
{
    return entry_run(&(struct entry){"ptx-tune", LB_NVIDIA, tune_main}, argc, argv);
}
