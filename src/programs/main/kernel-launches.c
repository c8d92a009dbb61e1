/* kernel-launches: the reader of traces. */
#include "programs/launches/launches.h"

int main(int argc, char **argv)
{
    return entry_run(&(struct entry){"kernel-launches", LB_ANY_VENDOR, launches_main}, argc, argv);
}
