#include "programs/launches/database.h"

#include <errno.h>
#include <sqlite3.h>
#include <unistd.h>

#include "base/limit.h"
#include "base/text.h"

/* A view is a program: it can be written so that it never ends, or expands without end. A real
 * trace takes less than one step a byte, and a few MiB of memory whatever its size. */
enum { STEPS_PER_CHECK = 1000, MOST_STEPS_PER_BYTE = 100, LEAST_STEPS = 1000000 };
enum { MOST_MEMORY_PER_BYTE = 4, LEAST_MEMORY = 64 << 20 };

static bool fail_in_sqlite(struct database *database)
{
    struct trace *trace = database->trace;
    const int code = sqlite3_errcode(database->handle);
    const bool lacks_memory =
        code == SQLITE_NOMEM || sqlite3_extended_errcode(database->handle) == SQLITE_IOERR_NOMEM;

    /* SQLite gives one code whether malloc failed, or it refused the request itself: for our limit,
     * or for the 2 GiB that a damaged row can claim. Only malloc sets errno. */
    if (lacks_memory && errno != ENOMEM)
        return trace_fail(trace, "limit",
                          "the database takes more than the limit of 64 MiB of memory, and %d "
                          "bytes for each of its own; is it damaged?",
                          MOST_MEMORY_PER_BYTE);
    if (lacks_memory)
        out_of_memory();
    if (code == SQLITE_INTERRUPT)
        return trace_fail(trace, "limit",
                          "the database's views take more than the limit of %d steps for each of "
                          "its bytes",
                          MOST_STEPS_PER_BYTE);
    const bool is_io = code == SQLITE_IOERR || code == SQLITE_CANTOPEN;
    return trace_fail(trace, is_io ? "io" : "malformed", "cannot read the database: %s",
                      sqlite3_errmsg(database->handle));
}

static int is_out_of_work(void *user)
{
    struct database *database = user;

    if (database->work_left < STEPS_PER_CHECK)
        return 1;
    database->work_left -= STEPS_PER_CHECK;
    return 0;
}

/* One call of a function counts as one step, but can take hours. Our own queries call only this
 * one, and the profilers' views that they read call none. */
static int authorise(void *user, int action, const char *unused, const char *function,
                     const char *schema, const char *view)
{
    (void)user, (void)unused, (void)schema, (void)view;
    if (action == SQLITE_FUNCTION && strcmp(function, "coalesce") != 0)
        return SQLITE_DENY;
    return SQLITE_OK;
}

static bool limit_work(struct database *database)
{
    sqlite3 *handle = database->handle;
    const sqlite3_int64 bytes = database->trace->input.status.st_size;

    sqlite3_db_config(handle, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, (int *)NULL);
    sqlite3_set_authorizer(handle, authorise, NULL);
    sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, (int)LIMIT_HEADER);
    database->work_left = LEAST_STEPS + (uint64_t)bytes * MOST_STEPS_PER_BYTE;
    sqlite3_progress_handler(handle, STEPS_PER_CHECK, is_out_of_work, database);
    sqlite3_hard_heap_limit64(LEAST_MEMORY + bytes * MOST_MEMORY_PER_BYTE);
    /* What a view sorts then counts as memory, and cannot fill the disk. */
    if (sqlite3_exec(handle, "PRAGMA temp_store = MEMORY", NULL, NULL, NULL) != SQLITE_OK)
        return fail_in_sqlite(database);
    return true;
}

/* Read-only alone would still take locks, and make -shm and -wal files beside the database. */
static void make_uri(struct buf *uri, const char *path)
{
    lbi_buf_append_text(uri, "file:");
    /* Or a file called ":memory:" would be taken for no file. */
    lbi_buf_append_text(uri, path[0] == '/' ? "//" : "./");
    for (const uint8_t *at = (const uint8_t *)path; *at; at++)
        lbi_buf_printf(uri, is_word_character(*at) || *at == '/' ? "%c" : "%%%02X", *at);
    lbi_buf_append_text(uri, "?immutable=1");
}

static bool check_no_log(struct database *database, const char *log_path)
{
    struct stat status;

    if (stat(log_path, &status) != 0 || status.st_size == 0)
        return true;
    return trace_fail(database->trace, "malformed",
                      "the database is unfinished: part of it is in '%s'; if the profiler has "
                      "ended, complete it with: sqlite3 FILE vacuum",
                      log_path);
}

static bool open_database(struct database *database)
{
    struct trace *trace = database->trace;
    struct buf uri = new_buf();

    make_uri(&uri, trace->input.name);
    errno = 0;
    const int code =
        sqlite3_open_v2(lbi_buf_string(&uri), &database->handle,
                        SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
    lbi_buf_free(&uri);
    if (code != SQLITE_OK)
        return fail_in_sqlite(database);
    if (!limit_work(database))
        return false;

    /* An immutable database is read without its logs, so their launches would be missed. */
    const char *path = sqlite3_db_filename(database->handle, "main");
    if (!check_no_log(database, sqlite3_filename_wal(path)))
        return false;
    return check_no_log(database, sqlite3_filename_journal(path));
}

/* NULL once the trace has failed. */
static sqlite3_stmt *prepare(struct database *database, const char *query)
{
    sqlite3_stmt *statement = NULL;

    if (!database->trace->has_failed &&
        sqlite3_prepare_v2(database->handle, query, -1, &statement, NULL) != SQLITE_OK)
        fail_in_sqlite(database);
    return statement;
}

static bool next_row(struct database *database, sqlite3_stmt *statement)
{
    const int code = database->trace->has_failed ? SQLITE_DONE : sqlite3_step(statement);

    if (code != SQLITE_ROW && code != SQLITE_DONE)
        fail_in_sqlite(database);
    return code == SQLITE_ROW;
}

bool database_has(struct database *database, const char *table, const char *column)
{
    sqlite3_stmt *statement =
        prepare(database, "SELECT 1 FROM pragma_table_info(?1) WHERE ?2 IS NULL OR name = ?2");

    if (!statement)
        return false;
    sqlite3_bind_text(statement, 1, table, -1, SQLITE_STATIC);
    sqlite3_bind_text(statement, 2, column, -1, SQLITE_STATIC);
    const bool is_there = next_row(database, statement);
    sqlite3_finalize(statement);
    return is_there;
}

uint64_t database_count_rows(struct database *database, const char *query)
{
    sqlite3_stmt *statement = prepare(database, query);
    uint64_t count = 0;

    while (next_row(database, statement))
        count++;
    sqlite3_finalize(statement);
    return count;
}

void database_read_texts(struct database *database, const char *query,
                         void (*take)(struct trace *trace, struct slice text))
{
    sqlite3_stmt *statement = prepare(database, query);

    while (next_row(database, statement)) {
        const unsigned char *text = sqlite3_column_text(statement, 0);
        if (text)
            take(database->trace, slice_make(text, (size_t)sqlite3_column_bytes(statement, 0)));
    }
    sqlite3_finalize(statement);
}

/* NULL reads as 0. */
static void read_numbers(struct trace *trace, sqlite3_stmt *row, uint64_t values[SQL_COLUMN_COUNT])
{
    for (int column = SQL_BLOCK_X; column < SQL_COLUMN_COUNT; column++) {
        const int type = sqlite3_column_type(row, column);
        const sqlite3_int64 value = sqlite3_column_int64(row, column);
        const bool is_time = column == SQL_START_NS || column == SQL_END_NS;
        if ((type != SQLITE_INTEGER && type != SQLITE_NULL) || (value < 0 && !is_time))
            trace_fail(trace, "invalid-value", "invalid %s: expected a whole number",
                       sqlite3_column_name(row, column));
        values[column] = (uint64_t)value;
    }
}

/* A time counts from a moment that the profiler chose, and so may be negative. */
static void read_time(sqlite3_stmt *row, struct traced_launch *launch)
{
    const bool has_start = sqlite3_column_type(row, SQL_START_NS) != SQLITE_NULL;
    const sqlite3_int64 start = sqlite3_column_int64(row, SQL_START_NS);
    const sqlite3_int64 end = sqlite3_column_int64(row, SQL_END_NS);

    /* A launch that had not ended when the trace did has an end of NULL or 0. */
    if (has_start && end != 0 && end >= start)
        launch_set_time(launch, (uint64_t)end - (uint64_t)start);
}

static void add_row(struct database *database, sqlite3_stmt *row)
{
    struct trace *trace = database->trace;
    struct traced_launch launch = launch_of_unknown_shape();
    uint64_t values[SQL_COLUMN_COUNT] = {0};
    const bool has_shared = sqlite3_column_type(row, SQL_DYNAMIC_SHARED) != SQLITE_NULL;
    const unsigned char *name = sqlite3_column_text(row, SQL_NAME);

    if (!name && sqlite3_errcode(database->handle) == SQLITE_NOMEM)
        fail_in_sqlite(database);
    trace_set_name(trace, &launch, slice_make(name, (size_t)sqlite3_column_bytes(row, SQL_NAME)));
    read_numbers(trace, row, values);
    trace_set_block(trace, &launch, &values[SQL_BLOCK_X]);
    trace_set_cluster(trace, &launch, &values[SQL_CLUSTER_X]);
    if (has_shared)
        trace_set_dynamic_shared(trace, &launch, values[SQL_DYNAMIC_SHARED]);
    read_time(row, &launch);
    trace_add(trace, &launch);
}

void database_add_launches(struct database *database, const char *table, const char *query)
{
    sqlite3_stmt *statement = prepare(database, query);
    char member[96];

    database->trace->place.member = member;
    for (uint64_t row = 1;; row++) {
        (void)snprintf(member, sizeof member, "%s, row %" PRIu64, table, row);
        if (!next_row(database, statement))
            break;
        add_row(database, statement);
    }
    database->trace->place.member = NULL;
    sqlite3_finalize(statement);
}

static uint64_t header_field(const struct trace *trace, size_t offset, size_t bytes)
{
    uint64_t value = 0;

    for (size_t i = 0; i < bytes; i++)
        value = value << 8 | slice_at(trace->chunk, offset + i);
    return value;
}

static bool starts_database(const struct trace *trace, uint64_t offset)
{
    uint8_t magic[sizeof SQLITE_MAGIC];

    return pread(trace->input.fd, magic, sizeof magic, (off_t)offset) == (ssize_t)sizeof magic &&
           memcmp(magic, SQLITE_MAGIC, sizeof magic) == 0;
}

/* The header has the size of a page at offset 16, where 1 stands for 65536, and the number of pages
 * at 28 (sqlite.org/fileformat.html). SQLite takes the missing part of a last page for zeros, and
 * never looks behind it. */
static bool check_whole_pages(struct trace *trace)
{
    const uint64_t field = header_field(trace, 16, 2);
    const uint64_t page_bytes = field == 1 ? 65536 : field;
    const uint64_t end = page_bytes * header_field(trace, 28, 4);
    const uint64_t file_bytes = (uint64_t)trace->input.status.st_size;

    if (end > 0 && end < file_bytes && starts_database(trace, end)) {
        trace->place = at_offset(trace->place, end);
        return trace_fail(trace, "malformed",
                          "a second database starts here; give each as a file of its own");
    }
    if (page_bytes > 0 && file_bytes % page_bytes == 0)
        return true;
    trace->place = at_offset(trace->place, file_bytes);
    return trace_fail(trace, "malformed", "the database ends in the middle of a page");
}

static void read_by_schema(struct database *database)
{
    const struct schema *const *schema = database_schemas;

    while (*schema && !database_has(database, (*schema)->telling_table, NULL))
        schema++;
    if (*schema) {
        database->trace->profiler = (*schema)->profiler;
        (*schema)->read(database);
    } else if (!database->trace->has_failed) {
        trace_reject(
            database->trace, "wrong-format",
            "this database is not from Nsight Systems or rocprofv3; if it is from rocprof, "
            "give the CSV file beside it");
    }
}

bool database_read(struct trace *trace)
{
    struct database database = {.trace = trace};

    if (trace->is_gzip)
        return trace_fail(trace, "unsupported",
                          "a database cannot be read while it is compressed; run gunzip on it");
    if (!trace->input.is_whole_file || trace->is_standard_input)
        return trace_fail(trace, "unsupported",
                          "a database cannot be read from a pipe or from standard input; give the "
                          "name of its file");
    if (check_whole_pages(trace) && open_database(&database))
        read_by_schema(&database);
    sqlite3_close(database.handle);
    return !trace->has_failed;
}
