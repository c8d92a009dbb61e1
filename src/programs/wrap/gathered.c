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

bool gathered_from_file(struct gathered *gathered, int fd)
{
    struct buf bytes = new_buf();
    const bool ok = gathered_open(gathered) && read_fully(fd, &bytes);

    if (ok)
        (void)fwrite(bytes.data, 1, bytes.length, gathered->stream);
    lbi_buf_free(&bytes);
    return ok && gathered_flush(gathered);
}

struct slice gathered_slice(const struct gathered *gathered)
{
    return slice_make(gathered->data, gathered->length);
}
