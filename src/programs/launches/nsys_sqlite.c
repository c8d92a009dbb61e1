/* The database of `nsys export --type sqlite`.
 *
 * CUPTI_ACTIVITY_KIND_KERNEL has a row for each launch, and its names are ids in StringIds. A table
 * without rows may be absent. mangledName came in 2022, and the cluster's sides in 2025.5. */
#include "programs/launches/profilers.h"

#define KERNELS "CUPTI_ACTIVITY_KIND_KERNEL"
#define GRAPHS "CUPTI_ACTIVITY_KIND_GRAPH_TRACE"

static void read_launches(struct database *database)
{
    char query[512];

    /* A graph that is traced as a whole has a row there, and its kernels have none anywhere. */
    if (database_has(database, GRAPHS, NULL) &&
        database_count_rows(database, "SELECT 1 FROM " GRAPHS " LIMIT 1") > 0)
        database->trace->missing_launches =
            "the kernels inside CUDA graphs were not recorded, and may have other block sizes, so "
            "no kernel gets a new thread bound; profile with: nsys profile --cuda-graph-trace=node";
    if (!database_has(database, KERNELS, NULL))
        return;
    const bool has_symbols = database_has(database, KERNELS, "mangledName");
    const bool has_clusters = database_has(database, KERNELS, "clusterX");
    (void)snprintf(query, sizeof query,
                   "SELECT s.value, blockX, blockY, blockZ, k.start, k.\"end\", "
                   "dynamicSharedMemory, %s FROM " KERNELS " k LEFT JOIN StringIds s ON s.id = %s",
                   has_clusters ? "clusterX, clusterY, clusterZ" : "NULL, NULL, NULL",
                   has_symbols ? "coalesce(mangledName, demangledName)" : "demangledName");
    database_add_launches(database, KERNELS, query);
}

static const struct profiler profiler = {
    .for_launches = "the Diagnostics Summary of the report says whether CUDA was traced",
};

const struct schema nsys_schema = {&profiler, "StringIds", read_launches};
