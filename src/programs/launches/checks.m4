dnl The libraries that only the reader of traces links. They stay shared, since a trace takes longer to
dnl read than they take to load. libcsv has no pkg-config file. --without-zlib leaves it out too.
AC_ARG_ENABLE([kernel-launches],
  [AS_HELP_STRING([--disable-kernel-launches],
    [leave out kernel-launches, which needs sqlite3, libcsv, yajl and zlib])],
  [], [enable_kernel_launches=${with_zlib-yes}])
AS_IF([test "x$enable_kernel_launches" != xno], [
  trace_cure="install it, or pass --disable-kernel-launches"
  for package in 'sqlite3 >= 3.31' 'yajl >= 2' zlib; do
    PKG_CHECK_EXISTS([$package], [], [AC_MSG_ERROR([$package is missing: $trace_cure])])
  done
  PKG_CHECK_MODULES([TRACE], [sqlite3 yajl zlib])
  AC_CHECK_HEADER([csv.h], [], [AC_MSG_ERROR([libcsv is missing: $trace_cure])])
  AC_CHECK_LIB([csv], [csv_parse], [TRACE_LIBS="$TRACE_LIBS -lcsv"],
    [AC_MSG_ERROR([libcsv is missing: $trace_cure])])
  AC_DEFINE([HAVE_LAUNCHES], [1], [Define if the reader of traces is built.])
])
AM_CONDITIONAL([BUILD_KERNEL_LAUNCHES], [test "x$enable_kernel_launches" != xno])
