#include "programs/tune/whole_file.h"

#include <errno.h>
#include <unistd.h>

bool whole_file_read(struct reporter *reporter, const char *name, int fd, struct buf *out)
{
    enum { CHUNK_BYTES = 64 << 10 };
    off_t offset = 0;

    while (lbi_buf_reserve(out, CHUNK_BYTES)) {
        const ssize_t count = pread(fd, out->data + out->length, CHUNK_BYTES, offset);
        if (count == 0)
            return true;
        if (count < 0 && errno != EINTR)
            return report_errno(reporter, name, "read");
        if (count > 0) {
            out->length += (size_t)count;
            offset += count;
        }
    }
    return false;
}
