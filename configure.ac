AC_PREREQ([2.69])
AC_INIT([launchbounds], [0.3.0])
AC_CONFIG_SRCDIR([src/launchbounds.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_AWK
AC_SYS_LARGEFILE
AM_PROG_AR
AC_SUBST([ARFLAGS], [${ARFLAGS-cr}])
LT_INIT
dnl One object serves both libraries and the programs; Makefile.am says how.
AS_IF([test "x$enable_shared" = xyes], [AC_SUBST([PIC_CFLAGS], [$lt_prog_compiler_pic])])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

dnl Everything else that the code uses is POSIX.
AC_CHECK_FUNCS([copy_file_range])

PKG_CHECK_EXISTS([msgpack-c], [msgpack=msgpack-c], [msgpack=msgpack])
required="$msgpack libelf yaml-0.1"

dnl LB_CODEC(option, pkg-config name with the least version, macro, what needs it)
AC_DEFUN([LB_CODEC], [
  AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [build without $1, needed for $4])])
  AS_IF([test "x$with_$1" != xno], [
    PKG_CHECK_EXISTS([$2], [], [AC_MSG_ERROR([$2 was not found: install it, or pass --without-$1])])
    required="$required $2"
    AC_DEFINE([$3], [1], [Use $1.])
  ])
])
dnl zstd 1.4.0 has ZSTD_compress2, and zlib 1.2.9 has uncompress2. From lz4 1.8.3 on,
dnl LZ4_decompress_safe_partial stops exactly at the end of the buffer.
LB_CODEC([zstd], [libzstd >= 1.4.0], [HAVE_ZSTD], [most fatbins and compressed bundles])
LB_CODEC([lz4], [liblz4 >= 1.8.3], [HAVE_LZ4], [fatbins compressed for speed])
LB_CODEC([zlib], [zlib >= 1.2.9], [HAVE_ZLIB], [old fatbins and some compressed bundles])
LB_CODEC([libmd], [libmd], [HAVE_LIBMD], [editing compressed bundles])
PKG_CHECK_MODULES([DEPS], [$required])
AC_SUBST([REQUIRED_PACKAGES], [$required])

dnl libdw is loaded on first use, so the build takes only its header. From 0.186 on, it reads
dnl NVIDIA's additions to a line table.
AC_ARG_WITH([libdw],
  [AS_HELP_STRING([--without-libdw], [build without libdw, needed for the source lines of spills])])
AS_IF([test "x$with_libdw" != xno], [
  PKG_CHECK_MODULES([LIBDW], [libdw >= 0.186], [],
    [AC_MSG_ERROR([libdw >= 0.186 was not found: install it, or pass --without-libdw])])
  DEPS_CFLAGS="$DEPS_CFLAGS $LIBDW_CFLAGS"
  AC_SEARCH_LIBS([dlopen], [dl])
  AC_DEFINE([HAVE_LIBDW], [1], [Use libdw.])
])
AC_SUBST([with_libdw])

PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11])
PKG_CHECK_MODULES([YAML], [yaml-0.1])

AC_CHECK_HEADERS([libiberty/demangle.h demangle.h], [have_demangle=yes; break], [], [#define HAVE_DECL_BASENAME 1])
AC_CHECK_LIB([iberty], [rust_demangle_callback], [:], [have_demangle=no])
AS_IF([test "x$have_demangle" != xyes],
  [AC_MSG_ERROR([libiberty is missing: install libiberty-dev, or binutils-devel])])

dnl Loading eight shared libraries takes as long as all the work on a small file. libelf always
dnl stays shared, because of its licence.
AC_ARG_ENABLE([static-deps],
  [AS_HELP_STRING([--disable-static-deps],
    [link the programs to liblaunchbounds.so and other shared libraries only])])
AM_CONDITIONAL([STATIC_DEPS], [test "x$enable_static_deps" != xno])
PROGRAM_LIBS=
saved_LIBS=$LIBS
for flag in $JANSSON_LIBS $DEPS_LIBS; do
  AS_CASE([$flag], [-lelf | -lz], [], [-l*], [
    LIBS="$PROGRAM_LIBS -l:lib${flag#-l}.a"
    AC_LINK_IFELSE([AC_LANG_PROGRAM()], [flag=-l:lib${flag#-l}.a])
  ])
  PROGRAM_LIBS="$PROGRAM_LIBS $flag"
done
LIBS=$saved_LIBS
AC_SUBST([PROGRAM_LIBS])

m4_include([src/programs/launches/checks.m4])

AC_CACHE_CHECK([whether the linker takes a version script], [lb_cv_version_script], [
  saved_LDFLAGS=$LDFLAGS
  echo 'V { local: unused; };' >conftest.map
  LDFLAGS="$LDFLAGS -Wl,--version-script=conftest.map"
  AC_LINK_IFELSE([AC_LANG_PROGRAM()], [lb_cv_version_script=yes], [lb_cv_version_script=no])
  LDFLAGS=$saved_LDFLAGS
])
AM_CONDITIONAL([HAVE_VERSION_SCRIPT], [test "$lb_cv_version_script" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "x$enable_werror" = xyes], [AC_SUBST([WERROR], [-Werror])])

m4_include([src/python/checks.m4])

dnl Only the tests need these.
PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])
AC_ARG_VAR([EMULATOR], [runs the programs of a cross build in the tests, such as qemu-aarch64])

AC_CONFIG_FILES([Makefile data/launchbounds.pc])
AC_OUTPUT
