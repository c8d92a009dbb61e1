/* ptx-fix: launch bounds in PTX. */
#include "programs/edit/editor.h"

int main(int argc, char **argv)
{
    return editor_main(LB_NVIDIA, argc, argv);
}
