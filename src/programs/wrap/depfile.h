/* Names files for the dependency files that compilers write. Make reads those as makefiles, where a
 * path with = in it turns the whole list into an assignment, and no compiler escapes that. */
#ifndef LB_PROGRAMS_WRAP_DEPFILE_H
#define LB_PROGRAMS_WRAP_DEPFILE_H

enum depfile_writer { NO_DEPFILE, DEPFILE_OF_CLANG, DEPFILE_OF_NVCC };

/* A new string: the absolute `path` if Make can read it, or else the way there from the working
 * directory. NULL with EILSEQ if it can read neither, or with another cause in errno. */
char *depfile_name(const char *path, enum depfile_writer writer);
/* The characters that Make cannot read in a path of this writer's. */
const char *depfile_bad_characters(enum depfile_writer writer);

#endif
