dnl The Python package needs Python and the shared library. Without either, the rest is still installed.
dnl PYTHON=: leaves it out.
given_pythondir=$am_cv_python_pythondir
AM_PATH_PYTHON([3.9], [python_package=$enable_shared], [python_package=no])
AM_CONDITIONAL([PYTHON_PACKAGE], [test "$python_package" = yes])
AC_SUBST([objdir])

dnl Automake chooses PREFIX/lib/pythonX.Y/site-packages. Debian's Python does not look there under /usr or
dnl /usr/local, but in dist-packages. So a folder that the interpreter searches in PREFIX/lib comes first.
AS_IF([test "$python_package" = yes && test -z "$given_pythondir"], [
  python_prefix=`test "x$prefix" != xNONE || prefix=$ac_default_prefix; eval "echo \"$PYTHON_PREFIX\""`
  searched=`$PYTHON -c '
import os, site, sys
folders = (os.path.relpath(folder, sys.argv[[1]]) for folder in site.getsitepackages())
print(next((folder for folder in folders if folder.startswith("lib/")), ""))' "$python_prefix/"`
  AS_IF([test -n "$searched"], [
    am_cv_python_pythondir="\${PYTHON_PREFIX}/$searched"
    pythondir=$am_cv_python_pythondir
  ])
])
AC_MSG_CHECKING([where to install the Python package])
AS_IF([test "$python_package" = yes],
  [AC_MSG_RESULT([$pythondir])],
  [AC_MSG_RESULT([nowhere; it needs Python 3.9 and the shared library])])

dnl The tests are run by $PYTHON, and ":" would pass them all.
AS_IF([test "$PYTHON" = :], [PYTHON=python3])
