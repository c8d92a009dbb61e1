/* The documented limits on input. Each is far above real files. */
#ifndef LB_BASE_LIMIT_H
#define LB_BASE_LIMIT_H

#include <stddef.h>
#include <stdint.h>

#define LIMIT_HEADER ((size_t)4 << 20)
#define LIMIT_NAME ((size_t)64 << 10)
#define LIMIT_DOCUMENT ((size_t)256 << 20)
#define LIMIT_MEMBER ((uint64_t)4 << 30)
#define LIMIT_NESTING 32U

#endif
