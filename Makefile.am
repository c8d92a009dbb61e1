ACLOCAL_AMFLAGS = -I build-aux/m4
AM_CPPFLAGS = -I$(srcdir)/src -I$(builddir)/data -D_XOPEN_SOURCE=700 $(DEPS_CFLAGS) $(JANSSON_CFLAGS)
AM_CFLAGS = -std=c11 -fvisibility=hidden -Wall -Wextra -Wconversion -Wshadow -Wformat=2 \
	-Wstrict-prototypes -Wmissing-prototypes $(WERROR)

## The library

include_HEADERS = src/launchbounds.h
pkgconfig_DATA = data/launchbounds.pc

# The unit tests link this one, to reach what the installed library hides.
noinst_LTLIBRARIES = libcore.la
libcore_la_SOURCES = \
	src/base/arena.c src/base/arena.h src/base/buf.c src/base/buf.h src/base/diag.c \
	src/base/diag.h src/base/diag_names.def src/base/document.c src/base/document.h \
	src/base/escape.c src/base/limit.h src/base/sink.c src/base/sink.h src/base/sized.h \
	src/base/slice.h src/base/splice.c src/base/splice.h src/base/stream.c src/base/stream.h \
	src/base/table.c src/base/table.h src/base/text.c src/base/text.h \
	src/elf/object.c src/elf/object.h src/elf/plan.c src/elf/plan.h src/elf/relocate.c \
	src/elf/resize.c src/elf/resize.h src/elf/room.c src/elf/room.h \
	src/model/arch.c src/model/arch.h src/model/bounds.c src/model/bounds.h src/model/demangle.c \
	src/model/demangle.h src/model/kernel.c src/model/kernel.h src/model/names.c \
	src/model/names.h src/model/occupancy.c \
	src/select/pattern.c src/select/pattern.h src/select/rules.c src/select/rules.h \
	src/select/rules_file.c src/select/rules_match.c src/select/rules_options.c \
	src/select/selection.c src/select/selection.h \
	src/policy/decide.c src/policy/decision.h src/policy/module.c src/policy/module.h \
	src/policy/repair.c src/policy/run.c src/policy/run.h src/policy/safety.c \
	src/policy/validate.c src/policy/validate_nvidia.c src/policy/wishes.c \
	src/ptx/body.c src/ptx/body.h src/ptx/cursor.c src/ptx/cursor.h src/ptx/entry.c \
	src/ptx/entry.h src/ptx/header.c src/ptx/header.h src/ptx/header_edit.c \
	src/ptx/header_edit.h src/ptx/lex.c src/ptx/lex.h src/ptx/ptx.c src/ptx/ptx.h src/ptx/scan.c \
	src/ptx/scan.h \
	src/cubin/cubin.c src/cubin/cubin.h \
	src/amdgpu/amdgpu.h src/amdgpu/assembly.c src/amdgpu/assembly_cursor.c src/amdgpu/assembly_cursor.h \
	src/amdgpu/assembly_yaml.c \
	src/amdgpu/assembly_yaml.h src/amdgpu/code_object.c src/amdgpu/metadata.c \
	src/amdgpu/metadata.h src/amdgpu/metadata_msgpack.c src/amdgpu/metadata_yaml.c \
	src/amdgpu/pack.c src/amdgpu/pack.h src/amdgpu/yaml_edit.c src/amdgpu/yaml_edit.h \
	src/ir/import.c src/ir/ir.h src/ir/outline.c src/ir/outline.h src/ir/repair.c \
	src/ir/resolve.c src/ir/statements.c src/ir/tokens.c src/ir/tokens.h \
	src/container/archive.c src/container/bundle.c src/container/codec.c src/container/codec.h \
	src/container/compressed_bundle.c src/container/container.h src/container/fatbin.c \
	src/container/images.c src/container/offload.c \
	src/process/detect.c src/process/detect.h src/process/process.c src/process/rewrite.c
core_libs = libcore.la $(DEPS_LIBS) -liberty

lib_LTLIBRARIES = liblaunchbounds.la
liblaunchbounds_la_SOURCES =
liblaunchbounds_la_LIBADD = $(core_libs)
liblaunchbounds_la_LDFLAGS = -version-info 0:0:0 -no-undefined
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

noinst_LTLIBRARIES += libcli.la
libcli_la_SOURCES = \
	src/cli/arguments.c src/cli/arguments.h src/cli/columns.c src/cli/columns.h \
	src/cli/edit_file.c src/cli/edit_file.h src/cli/editor.c src/cli/editor.h \
	src/cli/editor_options.c src/cli/files.c src/cli/files.h src/cli/input.c src/cli/input.h \
	src/cli/json.c src/cli/json.h src/cli/listing.c src/cli/listing.h src/cli/output.c \
	src/cli/output.h src/cli/report.c src/cli/report.h src/cli/signals.c src/cli/signals.h \
	src/cli/sources.c src/cli/sources.h src/cli/spawn.c src/cli/spawn.h

bin_PROGRAMS = ptx-fix amdgpu-note-patch ptx-tune ptxas-wrap
LDADD = libcli.la libcore.la $(PROGRAM_LIBS) -liberty
ptx_fix_SOURCES = src/tools/ptx-fix.c
amdgpu_note_patch_SOURCES = src/tools/amdgpu-note-patch.c
ptx_tune_SOURCES = \
	src/tools/ptx-tune.c \
	src/tune/candidates.c src/tune/choose.c src/tune/measure.c src/tune/ptxas_log.c src/tune/results.c \
	src/tune/tune.h
ptxas_wrap_SOURCES = \
	src/tools/ptxas-wrap.c \
	src/wrap/intercept.c src/wrap/nvcc.c src/wrap/settings.c src/wrap/toolkit.c src/wrap/wrap.h

## Other installed files

dist_man_MANS = \
	data/man/amdgpu-note-patch.1 data/man/launchbounds-rules.5 data/man/ptx-fix.1 \
	data/man/ptx-tune.1 data/man/ptxas-wrap.1
dist_pkgdata_DATA = data/launchbounds.mk
dist_doc_DATA = \
	README.md \
	docs/architecture.md docs/diagnostics.md docs/figures.md docs/library.md docs/recipes.md \
	docs/safety.md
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
	data/amdgpu-targets.tsv data/nvidia-targets.tsv data/completion.bash \
	tests/cases tests/fuzz/finds tests/fuzz/seeds.py tests/gpu tests/released tests/tools \
	tests/support/cubin.py tests/support/harness.py tests/support/layouts.py \
	$(CLI_TESTS) $(ORACLE_TESTS)

## Tests. `make check ORACLE_TESTS=` leaves out those that need other projects' tools.

CLI_TESTS = \
	tests/cli/test_amdgpu.py tests/cli/test_containers.py tests/cli/test_docs.py \
	tests/cli/test_faults.py tests/cli/test_files.py tests/cli/test_limits.py \
	tests/cli/test_ptx.py tests/cli/test_rules.py tests/cli/test_stand_ins.py
ORACLE_TESTS = \
	tests/oracle/test_builds.py tests/oracle/test_code_objects.py tests/oracle/test_compilers.py \
	tests/oracle/test_occupancy.py tests/oracle/test_precheck.py tests/oracle/test_ptx_cases.py \
	tests/oracle/test_shipped_code.py
TESTS = $(check_PROGRAMS) $(CLI_TESTS) $(ORACLE_TESTS)
TEST_EXTENSIONS = .py
PY_LOG_COMPILER = $(PYTHON) -B
LOG_COMPILER = $(EMULATOR)
AM_TESTS_ENVIRONMENT = export PYTHONPATH='$(abs_srcdir)/tests' BUILD_DIR='$(abs_builddir)' \
	BUILD_CFLAGS='$(CFLAGS)' EMULATOR='$(EMULATOR)';
CLEANFILES += tests/*.helper $(EXTRA_PROGRAMS)

test_cppflags = $(AM_CPPFLAGS) -I$(srcdir)/tests
invariant_sources = tests/support/outcome.c tests/support/outcome.h \
	tests/fuzz/targets.c tests/fuzz/targets.h

if HAVE_CHECK
check_PROGRAMS = tests/unit-tests
endif
tests_unit_tests_SOURCES = $(invariant_sources) \
	tests/unit/api.c tests/unit/base.c tests/unit/main.c tests/unit/properties.c \
	tests/unit/replay.c tests/unit/suites.h tests/unit/threads.c
tests_unit_tests_CPPFLAGS = $(test_cppflags) $(CHECK_CFLAGS) -DTESTS_DIRECTORY='"$(abs_srcdir)/tests"'
tests_unit_tests_LDFLAGS = -pthread -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc
tests_unit_tests_LDADD = $(core_libs) $(CHECK_LIBS)

# scripts/fuzz and scripts/gpu-check build these.
EXTRA_PROGRAMS = tests/fuzzer tests/gpu-check
tests_fuzzer_SOURCES = tests/fuzz/main.c $(invariant_sources)
tests_fuzzer_CPPFLAGS = $(test_cppflags)
tests_fuzzer_LDFLAGS = -XCClinker -fsanitize=fuzzer
tests_fuzzer_LDADD = $(core_libs)
tests_gpu_check_SOURCES = tests/gpu/gpu-check.c tests/support/outcome.c
tests_gpu_check_CPPFLAGS = $(test_cppflags) -isystem $(CUDA_TARGET)/include
tests_gpu_check_LDADD = $(core_libs) -L$(CUDA_TARGET)/lib/stubs -L$(CUDA_TARGET)/lib64/stubs -lcuda
