/* The database of `nsys export --type sqlite`.
 *
 * CUPTI_ACTIVITY_KIND_KERNEL has a row for each launch, and its names are ids in StringIds. A table
 * without rows may be absent. mangledName came in 2022, and the cluster's sides in 2025.5. */
#include "programs/launches/profilers.h"

#define KERNELS "CUPTI_ACTIVITY_KIND_KERNEL"
#define GRAPHS "CUPTI_ACTIVITY_KIND_GRAPH_TRACE"
#define GPUS "TARGET_INFO_GPU"
#define USED_GPUS GPUS " WHERE id IN (SELECT deviceId FROM " KERNELS ")"
#define DIAGNOSTICS "DIAGNOSTIC_EVENT"

static void note_remark(struct trace *trace, struct slice text)
{
    if (!trace->remark)
        trace->remark = string_of(text);
}

static void read_gpus(struct database *database)
{
    if (!database_has(database, GPUS, "id") || !database_has(database, KERNELS, "deviceId"))
        return;
    if (database_has(database, GPUS, "name"))
        database_read_texts(database, "SELECT name FROM " USED_GPUS, trace_note_gpu);
    if (database_has(database, GPUS, "computeMajor") &&
        database_has(database, GPUS, "computeMinor"))
        database_read_texts(database, "SELECT computeMajor || '.' || computeMinor FROM " USED_GPUS,
                            trace_note_arch);
}

/* A severity of 2 is a warning, and 3 an error. */
static void read_remark(struct database *database)
{
    if (database_has(database, DIAGNOSTICS, "severity") &&
        database_has(database, DIAGNOSTICS, "text"))
        database_read_texts(database,
                            "SELECT text FROM " DIAGNOSTICS
                            " WHERE severity IN (2, 3) ORDER BY severity DESC LIMIT 1",
                            note_remark);
}

static void read_launches(struct database *database)
{
    char query[512];

    /* A graph that is traced as a whole has a row there, and its kernels have none anywhere. */
    if (database_has(database, GRAPHS, NULL) &&
        database_count_rows(database, "SELECT 1 FROM " GRAPHS " LIMIT 1") > 0)
        database->trace->missing_launches =
            "the kernels inside CUDA graphs were not recorded, and may have other block sizes, so "
            "no kernel gets a new thread bound; profile with: nsys profile --cuda-graph-trace=node";
    if (!database_has(database, KERNELS, NULL)) {
        read_remark(database);
        return;
    }
    const bool has_symbols = database_has(database, KERNELS, "mangledName");
    const bool has_clusters = database_has(database, KERNELS, "clusterX");
    (void)snprintf(query, sizeof query,
                   "SELECT s.value, blockX, blockY, blockZ, k.start, k.\"end\", "
                   "dynamicSharedMemory, %s FROM " KERNELS " k LEFT JOIN StringIds s ON s.id = %s",
                   has_clusters ? "clusterX, clusterY, clusterZ" : "NULL, NULL, NULL",
                   has_symbols ? "coalesce(mangledName, demangledName)" : "demangledName");
    database_add_launches(database, KERNELS, query);
    read_gpus(database);
}

static const struct profiler profiler = {
    .for_launches = "the Diagnostics Summary of the report says whether CUDA was traced",
};

const struct schema nsys_schema = {&profiler, "StringIds", read_launches};
