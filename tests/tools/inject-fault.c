/* For LD_PRELOAD, on glibc. FAULT="KIND N [SIGNAL]" fails the Nth call of a kind (a: allocation,
 * r: read, w: write), or raises SIGNAL there; SIGSTOP lets a test step in at that point. At exit,
 * the file FAULT_REPORT gets whether the fault was met, and the number of blocks that were never
 * freed. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

static char kind;
static long countdown, live_blocks;
static int signal_number;
static bool met;

__attribute__((constructor)) static void start(void)
{
    const char *fault = getenv("FAULT");
    char *rest = NULL;

    if (!fault)
        return;
    countdown = strtol(fault + 1, &rest, 10);
    signal_number = (int)strtol(rest, NULL, 10);
    kind = fault[0];
    /* A child of the program runs without faults. */
    unsetenv("LD_PRELOAD");
    (void)setvbuf(stdout, NULL, _IONBF, 0);
}

__attribute__((destructor)) static void finish(void)
{
    const char *path = getenv("FAULT_REPORT");
    const long leaked = live_blocks;

    kind = 0;
    FILE *report = path ? fopen(path, "w") : NULL;
    if (report) {
        (void)fprintf(report, "%d %ld\n", met, leaked);
        (void)fclose(report);
    }
}

static bool fails(char call, int error)
{
    if (call != kind || --countdown != 0)
        return false;
    met = true;
    if (signal_number != 0)
        return raise(signal_number) != 0;
    errno = error;
    return true;
}

static void *counted(void *block)
{
    live_blocks += block != NULL;
    return block;
}

void *malloc(size_t size)
{
    return fails('a', ENOMEM) ? NULL : counted(__libc_malloc(size));
}

void *calloc(size_t count, size_t size)
{
    return fails('a', ENOMEM) ? NULL : counted(__libc_calloc(count, size));
}

void *realloc(void *block, size_t size)
{
    if (!block)
        return malloc(size);
    return fails('a', ENOMEM) ? NULL : __libc_realloc(block, size);
}

void free(void *block)
{
    live_blocks -= block != NULL;
    __libc_free(block);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `arguments` brings its own. */
#define INTERPOSE(call, error, type, failure, name, parameters, arguments)                   \
    type name parameters                                                                     \
    {                                                                                        \
        return fails(call, error) ? (failure)                                                \
                                  : ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))arguments; \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
INTERPOSE('r', EIO, ssize_t, -1, read, (int fd, void *to, size_t size), (fd, to, size))
INTERPOSE('r', EIO, ssize_t, -1, pread, (int fd, void *to, size_t size, off_t at), (fd, to, size, at))
INTERPOSE('r', EIO, ssize_t, -1, pread64,
          (int fd, void *to, size_t size, off64_t at), (fd, to, size, at))
INTERPOSE('r', ENODEV, void *, MAP_FAILED, mmap,
          (void *at, size_t size, int access, int flags, int fd, off_t offset),
          (at, size, access, flags, fd, offset))
INTERPOSE('w', ENOSPC, ssize_t, -1, writev,
          (int fd, const struct iovec *parts, int count), (fd, parts, count))
INTERPOSE('w', ENOSPC, ssize_t, -1, copy_file_range,
          (int from, off64_t *from_at, int to, off64_t *to_at, size_t size, unsigned flags),
          (from, from_at, to, to_at, size, flags))
INTERPOSE('w', ENOSPC, int, -1, mkstemp, (char *name), (name))
INTERPOSE('w', EIO, int, -1, fchmod, (int fd, mode_t mode), (fd, mode))
INTERPOSE('w', ENOSPC, int, -1, close, (int fd), (fd))
INTERPOSE('w', EIO, int, -1, rename, (const char *from, const char *to), (from, to))
/* clang-format on */
