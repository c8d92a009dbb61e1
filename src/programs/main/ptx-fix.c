/* ptx-fix: the editor, for NVIDIA's code. */
#include "programs/edit/edit.h"

int main(int argc, char **argv)
{
    return entry_run(&(struct entry){"ptx-fix", LB_NVIDIA, editor_main}, argc, argv);
}
