/* What each profiler's file gives to the readers of CSV, SQLite and JSON. */
#ifndef LB_PROGRAMS_LAUNCHES_PROFILERS_H
#define LB_PROGRAMS_LAUNCHES_PROFILERS_H

#include "programs/launches/csv_table.h"
#include "programs/launches/database.h"

#define NSYS_CSV_COMMAND "nsys stats -r cuda_gpu_trace:mangled -f csv REPORT"
#define NCU_CSV_COMMAND "ncu -i REPORT --csv --print-kernel-base mangled"
#define ROCPROF_CSV_COMMAND \
    "rocprofv3 --kernel-trace --mangled-kernels --output-format csv -- PROGRAM"

extern const struct csv_layout nsys_csv_layout, ncu_csv_layout, rocprof_csv_layout;
extern const struct schema nsys_schema, rocpd_schema;

bool kineto_read(struct trace *trace);

#endif
