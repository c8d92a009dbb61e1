#include "programs/wrap/depfile.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "programs/cli/memory.h"

/* Both escape a space. clang also escapes # and $, and writes a backslash as a slash. */
const char *depfile_bad_characters(enum depfile_writer writer)
{
    static const char *const characters[] = {
        [NO_DEPFILE] = "", [DEPFILE_OF_CLANG] = "=:;|\\\t\n", [DEPFILE_OF_NVCC] = "=:;|\\\t\n#$"};

    return characters[writer];
}

/* `here` has no links in it, so ".." leads where its text says. Both end with a slash. */
static char *relative_path(const char *path, const char *here)
{
    size_t shared = 0;

    for (size_t i = 0; here[i] && here[i] == path[i]; i++)
        if (here[i] == '/')
            shared = i + 1;
    char *way = strdup(path + shared);
    for (const char *at = strchr(here + shared, '/'); way && at; at = strchr(at + 1, '/')) {
        char *longer = string_printf("../%s", way);
        free(way);
        way = longer;
    }
    if (!way)
        return NULL;
    /* The dot keeps a leading - or ~ from meaning anything. */
    char *name = string_printf("./%s", way);
    if (name)
        name[strlen(name) - 1] = '\0';
    free(way);
    return name;
}

char *depfile_name(const char *path, enum depfile_writer writer)
{
    const char *bad = depfile_bad_characters(writer);

    if (!strpbrk(path, bad))
        return strdup(path);
    char *directory = realpath(".", NULL);
    char *here = directory ? string_printf("%s/", directory[1] ? directory : "") : NULL;
    char *there = here ? string_printf("%s/", path) : NULL;
    char *name = there ? relative_path(there, here) : NULL;
    free(there);
    free(here);
    free(directory);
    if (!name || !strpbrk(name, bad))
        return name;
    free(name);
    errno = EILSEQ;
    return NULL;
}
