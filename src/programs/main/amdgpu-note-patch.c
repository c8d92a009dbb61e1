/* amdgpu-note-patch: the editor, for AMD's code. */
#include "programs/edit/edit.h"

int main(int argc, char **argv)
{
    return entry_run(&(struct entry){"amdgpu-note-patch", LB_AMD, editor_main}, argc, argv);
}
