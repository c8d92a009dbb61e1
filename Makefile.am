ACLOCAL_AMFLAGS = -I build-aux/m4
AM_CPPFLAGS = -I$(srcdir)/src -I$(builddir)/data -D_XOPEN_SOURCE=700 $(DEPS_CFLAGS) $(JANSSON_CFLAGS)
AM_CFLAGS = -std=c11 -fvisibility=hidden -Wall -Wextra -Wconversion -Wshadow -Wformat=2 \
	-Wstrict-prototypes -Wmissing-prototypes $(WERROR)

## The library. Each folder lists its own sources, in files.am.

include_HEADERS = src/launchbounds.h
pkgconfig_DATA = data/launchbounds.pc

# The unit tests link this one, to reach what the installed library hides.
noinst_LTLIBRARIES = libcore.la
libcore_la_SOURCES =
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
liblaunchbounds_la_LDFLAGS = -version-info 1:0:1 -no-undefined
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

## The programs. They hold the library's code, so they start sooner and run from anywhere.

bin_PROGRAMS =
LDADD = libcli.la libcore.la $(PROGRAM_LIBS) -liberty
include src/programs/cli/files.am
include src/programs/edit/files.am
include src/programs/tune/files.am
include src/programs/wrap/files.am
include src/programs/launches/files.am

## Other installed files

dist_man_MANS = \
	data/man/hip-wrap.1 \
	data/man/amdgpu-note-patch.1 data/man/launchbounds-rules.5 data/man/ptx-fix.1 \
	data/man/amdgpu-tune.1 data/man/ptx-tune.1 data/man/ptxas-wrap.1
dist_pkgdata_DATA = data/launchbounds.mk
dist_doc_DATA = \
	README.md \
	docs/architecture.md docs/ci.md docs/diagnostics.md docs/figures.md docs/library.md \
	docs/recipes.md docs/safety.md
examplesdir = $(docdir)/examples
dist_examples_DATA = \
	data/examples/Makefile.example data/examples/bounds.yaml data/examples/kernels.cl \
	data/examples/nvrtc.c data/examples/rewrite.py data/examples/sample.hsaco \
	data/examples/sample.ptx

# bash-completion loads a file by the name of the command.
completiondir = $(datadir)/bash-completion/completions
install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(completiondir)"
	for program in $(bin_PROGRAMS); do \
		$(INSTALL_DATA) $(srcdir)/data/completion.bash "$(DESTDIR)$(completiondir)/$$program" || exit; \
	done
uninstall-local:
	for program in $(bin_PROGRAMS); do rm -f "$(DESTDIR)$(completiondir)/$$program"; done

EXTRA_DIST = .ci/run .clang-format .clang-tidy .flake8 README scripts src/launchbounds.map \
	data/amdgpu-targets.tsv data/nvidia-targets.tsv data/completion.bash data/man/kernel-launches.1 \
	tests/cases tests/fuzz/finds tests/fuzz/seeds.py tests/gpu tests/released tests/tools \
	tests/support/cubin.py tests/support/harness.py tests/support/layouts.py \
	$(CLI_TESTS) $(ORACLE_TESTS)

## Tests. `make check ORACLE_TESTS=` leaves out those that need other projects' tools.

CLI_TESTS = \
	tests/cli/test_amdgpu.py \
	tests/cli/test_causes.py \
	tests/cli/test_containers.py \
	tests/cli/test_docs.py \
	tests/cli/test_faults.py \
	tests/cli/test_files.py \
	tests/cli/test_hip_wrap.py \
	tests/cli/test_ir.py \
	tests/cli/test_launches.py \
	tests/cli/test_limits.py \
	tests/cli/test_ptx.py \
	tests/cli/test_resources.py \
	tests/cli/test_rules.py \
	tests/cli/test_stand_ins.py \
	tests/cli/test_tuners.py
ORACLE_TESTS = \
	tests/oracle/test_builds.py \
	tests/oracle/test_code_objects.py \
	tests/oracle/test_compilers.py \
	tests/oracle/test_figures.py \
	tests/oracle/test_gates.py \
	tests/oracle/test_hip_builds.py \
	tests/oracle/test_ir_edits.py \
	tests/oracle/test_names.py \
	tests/oracle/test_occupancy.py \
	tests/oracle/test_precheck.py \
	tests/oracle/test_ptx_cases.py \
	tests/oracle/test_rebuilds.py \
	tests/oracle/test_shipped_code.py \
	tests/oracle/test_tuners.py
TESTS = $(check_PROGRAMS) $(CLI_TESTS) $(ORACLE_TESTS)
TEST_EXTENSIONS = .py
PY_LOG_COMPILER = $(PYTHON) -B
LOG_COMPILER = $(EMULATOR)
AM_TESTS_ENVIRONMENT = export PYTHONPATH='$(abs_srcdir)/tests' BUILD_DIR='$(abs_builddir)' \
	BUILD_CFLAGS='$(CFLAGS)' EMULATOR='$(EMULATOR)';
CLEANFILES += tests/*.helper $(EXTRA_PROGRAMS)

test_cppflags = $(AM_CPPFLAGS) -I$(srcdir)/tests
invariant_sources = tests/support/outcome.c tests/support/outcome.h \
	tests/fuzz/baseline.c tests/fuzz/baseline.h tests/fuzz/targets.c tests/fuzz/targets.h \
	src/programs/edit/baseline.c src/programs/edit/baseline_fields.c src/programs/edit/bound_text.c \
	src/programs/edit/pairing.c src/programs/edit/snapshot.c

if HAVE_CHECK
check_PROGRAMS = tests/unit-tests
endif
tests_unit_tests_SOURCES = $(invariant_sources) \
	tests/unit/api.c tests/unit/base.c tests/unit/keys.c tests/unit/main.c \
	tests/unit/pack_check.c tests/unit/policy.c \
	tests/unit/properties.c tests/unit/replay.c tests/unit/suites.h tests/unit/threads.c
tests_unit_tests_CPPFLAGS = $(test_cppflags) $(CHECK_CFLAGS) -DTESTS_DIRECTORY='"$(abs_srcdir)/tests"'
tests_unit_tests_LDFLAGS = -pthread -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc
tests_unit_tests_LDADD = $(core_libs) $(JANSSON_LIBS) $(CHECK_LIBS)

# scripts/fuzz and scripts/gpu-check build these.
EXTRA_PROGRAMS = tests/fuzzer tests/gpu-check
tests_fuzzer_SOURCES = tests/fuzz/main.c $(invariant_sources)
tests_fuzzer_CPPFLAGS = $(test_cppflags)
tests_fuzzer_LDFLAGS = -XCClinker -fsanitize=fuzzer
tests_fuzzer_LDADD = $(core_libs) $(JANSSON_LIBS)
tests_gpu_check_SOURCES = tests/gpu/gpu-check.c tests/support/outcome.c
tests_gpu_check_CPPFLAGS = $(test_cppflags) -isystem $(CUDA_TARGET)/include
tests_gpu_check_LDADD = $(core_libs) -L$(CUDA_TARGET)/lib/stubs -L$(CUDA_TARGET)/lib64/stubs -lcuda
