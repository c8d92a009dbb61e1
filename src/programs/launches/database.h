/* Reads launches from a profiler's SQLite database, which is never changed. */
#ifndef LB_PROGRAMS_LAUNCHES_DATABASE_H
#define LB_PROGRAMS_LAUNCHES_DATABASE_H

#include "programs/launches/trace.h"

#define SQLITE_MAGIC "SQLite format 3" /* with its NUL */

struct database {
    struct trace *trace;
    struct sqlite3 *handle;
    uint64_t work_left;
};

struct schema {
    const struct profiler *profiler;
    const char *telling_table; /* every database of this profiler has it */
    void (*read)(struct database *database);
};

extern const struct schema *const database_schemas[]; /* ends with NULL */

/* The columns of a query for launches, in order. All but the name may be NULL. */
enum launch_column {
    SQL_NAME,
    SQL_BLOCK_X,
    SQL_BLOCK_Y,
    SQL_BLOCK_Z,
    SQL_START_NS,
    SQL_END_NS,
    SQL_DYNAMIC_SHARED,
    SQL_CLUSTER_X,
    SQL_CLUSTER_Y,
    SQL_CLUSTER_Z,
    SQL_COLUMN_COUNT
};

bool database_read(struct trace *trace);

/* Whether the table or view is there, with `column` unless that is NULL. */
bool database_has(struct database *database, const char *table, const char *column);
uint64_t database_count_rows(struct database *database, const char *query);
/* Gives `take` the first column of each row. */
void database_read_texts(struct database *database, const char *query,
                         void (*take)(struct trace *trace, struct slice text));
/* Adds a launch for each row. `table` is named in messages. */
void database_add_launches(struct database *database, const char *table, const char *query);

#endif
