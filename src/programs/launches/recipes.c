#include "programs/launches/recipes.h"

#include "programs/cli/words.h"

const struct recipe recipes[RECIPE_COUNT] = {
    /* nsys follows child processes by itself. Without --cuda-graph-trace=node it records a graph
     * as a whole, and none of its kernels. Sampling the CPU would need a permission. */
    {.name = "nsys",
     .vendor = LB_NVIDIA,
     .record = WORDS("profile", "--trace=cuda", "--cuda-graph-trace=node", "--sample=none",
                     "--cpuctxsw=none", "--output", "@/report"),
     .report = "report.nsys-rep",
     .always_reports = true,
     .export =
         WORDS("export", "--type", "sqlite", "--output", "@/trace.sqlite", "@/report.nsys-rep"),
     .trace_ending = ".sqlite",
     .temporary_variable = "TMPDIR",
     .variable_option = "--env-var="},

    /* These metrics take one pass, so no kernel is replayed. Clocks and caches stay as the program
     * would have them. A user's configuration file could leave launches out. */
    {.name = "ncu",
     .vendor = LB_NVIDIA,
     .record = WORDS("--config-file", "off", "--target-processes", "all", "--graph-profiling",
                     "node", "--clock-control", "none", "--cache-control", "none", "--section",
                     "LaunchStats", "--metrics", "gpu__time_duration.sum", "--log-file", "@/log",
                     "--export", "@/report"),
     .report = "report.ncu-rep",
     .export = WORDS("--config-file", "off", "--import", "@/report.ncu-rep", "--csv", "--page",
                     "raw", "--print-units", "base", "--print-kernel-base", "mangled", "--metrics",
                     ("gpu__time_duration.sum,launch__shared_mem_per_block_dynamic,"
                      "launch__block_dim_x,launch__block_dim_y,launch__block_dim_z,"
                      "launch__cluster_dim_x,launch__cluster_dim_y,launch__cluster_dim_z,"
                      "device__attribute_display_name"),
                     "--log-file", "@/trace.csv"),
     .trace_ending = ".csv",
     .error_starts = WORDS("==ERROR== "),
     .warning_start = "==WARNING== ",
     .harmless = WORDS("The application returned an error code", "No kernels were profiled"),
     /* It then ends the command, and adds errors that name no cause. There is such a log in
      * github.com/cloudcores/CuAssembler/issues/23. */
     .launch_failure = "LaunchFailed"},

    /* From ROCm/rocprofiler-sdk at 8ab1ed78: the options are in source/bin/rocprofv3.py, which ends
     * by becoming the command. source/lib/rocprofiler-sdk-tool/config.hpp has the variables. Each
     * process writes HOST/PID_kernel_trace.csv, unless a name is set, which they would all share.
     * Dispatches are seen at the queue, so those of graphs are among them. */
    {.name = "rocprofv3",
     .vendor = LB_AMD,
     .record = WORDS("--kernel-trace", "--mangled-kernels", "--output-format", "csv",
                     "--output-directory", "@"),
     .trace_ending = "_kernel_trace.csv",
     .temporary_variable = "ROCPROF_TMPDIR",
     .unwanted_variables =
         WORDS("ROCPROF_OUTPUT_FILE_NAME", "ROCPROF_TRUNCATE_KERNELS", "ROCPROF_KERNEL_RENAME"),
     .error_starts = WORDS("rocprofv3: error: "),
     .device = "/dev/kfd"},
};
