/* The database of `nsys export --type sqlite`.
 *
 * CUPTI_ACTIVITY_KIND_KERNEL has a row for each launch, and its names are ids in StringIds. A table
 * without rows may be absent. mangledName came in 2022, and the cluster's sides in 2025.5. */
#include "programs/launches/profilers.h"

#define KERNELS "CUPTI_ACTIVITY_KIND_KERNEL"
#define GRAPHS "CUPTI_ACTIVITY_KIND_GRAPH_TRACE"

/* A graph that is traced as a whole has a row there, and its kernels have none anywhere. */
static bool look_for_graphs(struct database *database)
{
    bool has_table = false;
    uint64_t graphs = 0;

    if (!database_look_for(database, GRAPHS, NULL, &has_table))
        return false;
    if (has_table && !database_count_rows(database, "SELECT 1 FROM " GRAPHS " LIMIT 1", &graphs))
        return false;
    if (graphs > 0)
        database->trace->missing_launches =
            "the kernels inside CUDA graphs were not recorded, and may have other block sizes, so "
            "no kernel gets a new thread bound; profile with: nsys profile --cuda-graph-trace=node";
    return true;
}

static bool read_launches(struct database *database)
{
    bool has_kernels = false;
    bool has_symbols = false;
    bool has_clusters = false;
    char query[512];

    if (!look_for_graphs(database))
        return false;
    if (!database_look_for(database, KERNELS, NULL, &has_kernels))
        return false;
    if (!has_kernels)
        return true;
    if (!database_look_for(database, KERNELS, "mangledName", &has_symbols))
        return false;
    if (!database_look_for(database, KERNELS, "clusterX", &has_clusters))
        return false;
    (void)snprintf(query, sizeof query,
                   "SELECT s.value, blockX, blockY, blockZ, k.start, k.\"end\", "
                   "dynamicSharedMemory, %s FROM " KERNELS " k LEFT JOIN StringIds s ON s.id = %s",
                   has_clusters ? "clusterX, clusterY, clusterZ" : "NULL, NULL, NULL",
                   has_symbols ? "coalesce(mangledName, demangledName)" : "demangledName");
    return database_add_launches(database, KERNELS, query);
}

static const struct profiler profiler = {
    .for_launches = "the Diagnostics Summary of the report says whether CUDA was traced",
};

const struct schema nsys_schema = {&profiler, "StringIds", read_launches};
