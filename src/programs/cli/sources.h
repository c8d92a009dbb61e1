/* Reads the files that add to a request. */
#ifndef LB_PROGRAMS_CLI_SOURCES_H
#define LB_PROGRAMS_CLI_SOURCES_H

#include "programs/cli/input.h"

enum exit_status sources_read_rules(struct lb_rules *rules, struct reporter *reporter,
                                    const char *path);
/* Stops at the first that fails. */
enum exit_status sources_read_all_rules(struct lb_rules *rules, struct reporter *reporter,
                                        const char *const *paths, size_t count);
/* Bitcode goes through llvm-dis. */
enum exit_status sources_read_ir(struct lb_rules *rules, struct reporter *reporter,
                                 const char *path);

#endif
