/* nvcc names each PTX to embed in one word, as `nvcc --dryrun` shows:
 *     --image3=kind=ptx,sm=90,file=k.ptx
 *     --image=profile=compute_90,file=k.ptx     (older versions)
 * cicc's output has the bounds already. A source of the user's is replaced with an edited copy. */
#include "programs/wrap/fatbinary.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/cli/memory.h"

/* The end of `word`, or NULL if that names no PTX. */
static const char *ptx_path_in(const char *word)
{
    static const char key[] = ",file=";
    const struct slice text = slice_of(word);

    if (!slice_starts(text, "--image3=kind=ptx,") &&
        !slice_starts(text, "--image=profile=compute_"))
        return NULL;
    const char *file = strstr(word, key);
    return file ? file + strlen(key) : NULL;
}

/* Returns 0 to go on, or else the status to exit with. */
static int add_image(struct stand_in *stand_in, struct strings *command, const char *word,
                     const char *path)
{
    const char *copy = scratch_name(stand_in->reporter, path);
    struct pass pass = {.path = path, .output_path = copy, .vendor = LB_NVIDIA, .is_repeat = true};

    if (!copy)
        return EXIT_TROUBLE;
    const int status = apply_pass(&stand_in->applier, &pass);
    strings_take(command,
                 string_printf("%.*s%s", (int)(path - word), word, pass.edits > 0 ? copy : path));
    return status;
}

int wrap_fatbinary(struct stand_in *stand_in, const char *fatbinary)
{
    struct strings command = {0};
    int status = 0;

    strings_add(&command, fatbinary);
    for (char *const *word = stand_in->argv + 1; status == 0 && *word; word++) {
        const char *path = ptx_path_in(*word);
        if (path && access(path, F_OK) == 0)
            status = add_image(stand_in, &command, *word, path);
        else
            strings_add(&command, *word);
    }
    if (status == 0)
        status = strings_run(&command, OUR_STREAMS, stand_in->reporter);
    strings_free(&command);
    return status;
}
