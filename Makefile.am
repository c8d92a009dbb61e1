ACLOCAL_AMFLAGS = -I build-aux/m4
AM_CPPFLAGS = -I$(srcdir)/src -I$(builddir)/data -D_XOPEN_SOURCE=700 $(DEPS_CFLAGS) $(JANSSON_CFLAGS) \
	$(TRACE_CFLAGS)
AM_CFLAGS = -std=c11 -fvisibility=hidden -Wall -Wextra -Wconversion -Wshadow -Wformat=2 \
	-Wstrict-prototypes -Wmissing-prototypes $(WERROR)

EXTRA_DIST = .ci/run .clang-format .clang-tidy .flake8 README scripts src/launchbounds.map \
	data/amdgpu-targets.tsv data/nvidia-targets.tsv data/completion.bash

## The library. Each folder lists its own sources, in files.am.

include_HEADERS = src/launchbounds.h
pkgconfig_DATA = data/launchbounds.pc

# The unit tests link this one, to reach what the installed library hides.
noinst_LTLIBRARIES = libcore.la
libcore_la_SOURCES =
libcore_la_LIBADD = libbase.la
include src/base/files.am
include src/model/files.am
include src/rules/files.am
include src/policy/files.am
include src/run/files.am
include src/format/files.am
include src/format/elf/files.am
include src/format/container/files.am
include src/format/ptx/files.am
include src/format/cubin/files.am
include src/format/amdgpu/files.am
include src/format/ir/files.am
include src/process/files.am
core_libs = libcore.la $(DEPS_LIBS) -liberty

lib_LTLIBRARIES = liblaunchbounds.la
liblaunchbounds_la_SOURCES =
liblaunchbounds_la_LIBADD = $(core_libs)
liblaunchbounds_la_LDFLAGS = -version-info 2:0:2 -no-undefined
EXTRA_liblaunchbounds_la_DEPENDENCIES = src/launchbounds.map
if HAVE_VERSION_SCRIPT
liblaunchbounds_la_LDFLAGS += -Wl,--version-script=$(srcdir)/src/launchbounds.map
else
liblaunchbounds_la_LDFLAGS += -export-symbols-regex '^lb_'
endif

tables = data/nvidia-targets.inc data/amdgpu-targets.inc
BUILT_SOURCES = $(tables)
CLEANFILES = $(tables)
$(tables): scripts/table-to-c.awk
src/model/arch.lo: $(tables)
.tsv.inc:
	$(AM_V_GEN)$(MKDIR_P) data && $(AWK) -f $(srcdir)/scripts/table-to-c.awk $< >$@.tmp && mv $@.tmp $@

## The programs

# Each program takes from this archive only the jobs that it calls.
noinst_LIBRARIES = libprograms.a
libprograms_a_SOURCES =
bin_PROGRAMS =
if STATIC_DEPS
# They hold the library's code, so they start sooner and run from anywhere.
LDADD = libprograms.a libcore.la $(PROGRAM_LIBS) -liberty
else
# The shared library hides base, so they take what they need of it from the archive.
LDADD = libprograms.a liblaunchbounds.la libbase.la $(JANSSON_LIBS) $(YAML_LIBS) -liberty
endif
include src/programs/cli/files.am
include src/programs/edit/files.am
include src/programs/tune/files.am
include src/programs/wrap/files.am
include src/programs/launches/files.am
include src/programs/main/files.am

## Other installed files

include data/man/files.am
include data/python/files.am
dist_pkgdata_DATA = data/launchbounds.mk
dist_doc_DATA = \
	CONTRIBUTING.md NEWS README.md \
	docs/architecture.md docs/ci.md docs/diagnostics.md docs/figures.md docs/guide.md docs/jit.md \
	docs/limits.md docs/recipes.md docs/safety.md
examplesdir = $(docdir)/examples
dist_examples_DATA = \
	data/examples/Makefile.example data/examples/after.cubin \
	data/examples/app-launches.yaml data/examples/app-nsys.csv \
	data/examples/app-rocprof.csv data/examples/app.cu data/examples/before.cubin \
	data/examples/bounds.yaml data/examples/kernels.cl data/examples/nvrtc.c \
	data/examples/sample.hsaco data/examples/sample.ptx

# bash-completion loads a file by the name of the command.
completiondir = $(datadir)/bash-completion/completions
install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(completiondir)"
	for program in $(bin_PROGRAMS); do \
		$(INSTALL_DATA) $(srcdir)/data/completion.bash "$(DESTDIR)$(completiondir)/$$program" || exit; \
	done
uninstall-local:
	for program in $(bin_PROGRAMS); do rm -f "$(DESTDIR)$(completiondir)/$$program"; done

include tests/files.am
