/* For LD_PRELOAD, on glibc. FAULT="KIND N [SIGNAL]" fails the Nth call of a kind (a: allocation,
 * r: read, w: write, p: starting a process), or raises SIGNAL there; SIGSTOP lets a test step in at
 * that point. With FAULT_IN=DIRECTORY, that waits for the first program from there, so a script
 * may come before it.
 *
 * The file FAULT_REPORT gets the line "met" when the fault is. At exit, but not at _Exit or exec,
 * it gets "live N", with the number of blocks that were never freed. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *block, size_t size);
void __libc_free(void *block);

static char kind;
static long countdown, live_blocks;
static int signal_number;
static int report = -1;

/* Past the functions below, and without allocating. */
static void write_report(const char *line)
{
    (void)syscall(SYS_write, report, line, strlen(line));
}

static bool is_program_in(const char *directory)
{
    char path[PATH_MAX] = "";

    return readlink("/proc/self/exe", path, sizeof path - 1) > 0 &&
           strncmp(path, directory, strlen(directory)) == 0;
}

/* The name lasts until an exec, so a test can tell the program's own fork from another program. */
static void disarm(void)
{
    (void)prctl(PR_SET_NAME, "own fork");
    kind = 0;
    report = -1;
}

__attribute__((constructor)) static void start(void)
{
    const char *fault = getenv("FAULT");
    const char *directory = getenv("FAULT_IN");
    const char *path = getenv("FAULT_REPORT");
    char *rest = NULL;

    if (!fault || (directory && !is_program_in(directory)))
        return;
    if (path)
        report = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    /* A child of the program runs without faults. */
    unsetenv("LD_PRELOAD");
    (void)pthread_atfork(NULL, NULL, disarm);
    (void)setvbuf(stdout, NULL, _IONBF, 0);
    countdown = strtol(fault + 1, &rest, 10);
    signal_number = (int)strtol(rest, NULL, 10);
    kind = fault[0];
}

__attribute__((destructor)) static void finish(void)
{
    char line[32];

    kind = 0;
    (void)snprintf(line, sizeof line, "live %ld\n", live_blocks);
    write_report(line);
}

static bool fails(char call, int error)
{
    if (call != kind || --countdown != 0)
        return false;
    write_report("met\n");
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

/* As in Linux, the descriptor is released even if the call fails. */
int close(int fd)
{
    const int result = (int)syscall(SYS_close, fd);

    return fails('w', ENOSPC) ? -1 : result;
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
INTERPOSE('w', EIO, int, -1, rename, (const char *from, const char *to), (from, to))
INTERPOSE('w', ENOSPC, ssize_t, -1, write, (int fd, const void *from, size_t size), (fd, from, size))
INTERPOSE('w', ENOSPC, int, -1, mkdir, (const char *path, mode_t mode), (path, mode))
INTERPOSE('w', ENOSPC, char *, NULL, mkdtemp, (char *name), (name))
INTERPOSE('w', ENOSPC, int, -1, symlink, (const char *target, const char *path), (target, path))
INTERPOSE('p', EMFILE, int, -1, pipe, (int ends[2]), (ends))
INTERPOSE('p', EAGAIN, pid_t, -1, fork, (void), ())
INTERPOSE('p', EAGAIN, int, -1, execv, (const char *path, char *const argv[]), (path, argv))
INTERPOSE('p', EAGAIN, int, EAGAIN, posix_spawn,
          (pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
           const posix_spawnattr_t *attributes, char *const argv[], char *const environment[]),
          (child, path, actions, attributes, argv, environment))
/* clang-format on */
