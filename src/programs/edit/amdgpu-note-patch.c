/* amdgpu-note-patch: launch bounds in AMDGPU code. */
#include "programs/edit/editor.h"

int main(int argc, char **argv)
{
    return editor_main(LB_AMD, argc, argv);
}
