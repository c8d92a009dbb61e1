/* Writes a name into a rules file. */
#ifndef LB_PROGRAMS_CLI_YAML_STRING_H
#define LB_PROGRAMS_CLI_YAML_STRING_H

#include "base/buf.h"

/* YAML is Unicode, and takes neither control characters nor U+FFFE and U+FFFF. */
bool yaml_can_hold(const char *text);
/* Only for text that it can hold. */
void yaml_append_quoted(struct buf *out, const char *text);

#endif
