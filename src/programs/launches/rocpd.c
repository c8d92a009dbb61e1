/* rocpd, the database that rocprofv3 writes by default since ROCm 7.
 *
 * Its tables end in a UUID, and views give them their plain names. A dispatch names its kernel by
 * id and guid, since a merged database holds several processes. The dispatch's group segment is all
 * of its LDS, and the symbol's is the static part. */
#include "programs/launches/profilers.h"

#define DISPATCHES "rocpd_kernel_dispatch"
#define WITH_SYMBOLS \
    DISPATCHES " d LEFT JOIN rocpd_info_kernel_symbol s ON s.id = d.kernel_id AND s.guid = d.guid"
/* The id 0 is for a kernel that the profiler never saw loaded, and so for none that it names. */
#define IS_NAMELESS "(d.kernel_id IS 0 AND coalesce(s.kernel_name, '') = '')"

static void read_launches(struct database *database)
{
    static const char nameless[] = "SELECT 1 FROM " WITH_SYMBOLS " WHERE " IS_NAMELESS;
    static const char query[] =
        "SELECT s.kernel_name, d.workgroup_size_x, d.workgroup_size_y, d.workgroup_size_z, "
        "d.start, d.\"end\", "
        "CASE WHEN d.group_segment_size >= s.group_segment_size "
        "THEN d.group_segment_size - s.group_segment_size END AS group_segment_size, "
        "NULL, NULL, NULL FROM " WITH_SYMBOLS " WHERE NOT " IS_NAMELESS;

    database->trace->nameless = database_count_rows(database, nameless);
    database_add_launches(database, DISPATCHES, query);
}

static const struct profiler profiler = {.for_launches = "profile with: rocprofv3 --kernel-trace"};

const struct schema rocpd_schema = {&profiler, DISPATCHES, read_launches};
