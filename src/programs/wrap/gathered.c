#include "programs/wrap/gathered.h"

#include <errno.h>
#include <stdlib.h>

#include "programs/cli/files.h"

bool gathered_open(struct gathered *gathered)
{
    *gathered = (struct gathered){0};
    gathered->stream = open_memstream(&gathered->data, &gathered->length);
    return gathered->stream != NULL;
}

bool gathered_flush(struct gathered *gathered)
{
    if (fflush(gathered->stream) != 0 || ferror(gathered->stream) || !gathered->data) {
        errno = ENOMEM;
        return false;
    }
    return true;
}

void gathered_free(struct gathered *gathered)
{
    if (gathered->stream)
        (void)fclose(gathered->stream);
    free(gathered->data);
    *gathered = (struct gathered){0};
}

static bool append_stream(struct gathered *gathered, FILE *from)
{
    char block[16384];

    while (!feof(from) && !ferror(from)) {
        const size_t length = fread(block, 1, sizeof block, from);
        if (fwrite(block, 1, length, gathered->stream) != length)
            return false;
    }
    return !ferror(from);
}

bool gathered_from_file(struct gathered *gathered, int fd)
{
    if (!gathered_open(gathered))
        return false;
    FILE *from = reread(fd);
    if (!from)
        return false;
    const bool is_copied = append_stream(gathered, from);
    (void)fclose(from);
    if (!is_copied)
        return false;
    return gathered_flush(gathered);
}

struct slice gathered_slice(const struct gathered *gathered)
{
    return slice_make(gathered->data, gathered->length);
}
