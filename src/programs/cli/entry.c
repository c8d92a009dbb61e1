#include "programs/cli/entry.h"

#include "programs/cli/files.h"
#include "programs/cli/memory.h"

int entry_run(const struct entry *entry, int argc, char **argv)
{
    if (argc == 0 || !reserve_standard_descriptors())
        return EXIT_TROUBLE;
    memory_start(entry->name);
    return entry->job(entry, argc, argv);
}
