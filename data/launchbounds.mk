# GNU make rules for the step before llc, where a bound can still change the code on AMDGPU:
#     NAME.nvptx.raw.ll -> NAME.nvptx.ll            NAME.amdgcn.raw.ll -> NAME.amdgcn.ll
# or the same with .bc for bitcode, and for the steps after it:
#     NAME.raw.ptx -> NAME.ptx -> NAME.cubin        NAME.raw.hsaco -> NAME.hsaco
#
# Set these before including this file. Each may be empty.
#     LAUNCHBOUNDS_RULES        rules files; write a space in a name as `\ `
#     LAUNCHBOUNDS_PTX_IR       the IR behind NAME.raw.ptx, as a pattern such as %.nvptx.ll
#     LAUNCHBOUNDS_AMDGPU_IR    the same for NAME.raw.hsaco
#
# A file does not record who set a bound, so the compiler's output is kept and every
# edit starts from it. That is how a changed or deleted rule takes effect.

PTX_FIX ?= ptx-fix
AMDGPU_NOTE_PATCH ?= amdgpu-note-patch
PTXAS ?= ptxas
PTXAS_ARCH ?= sm_90

# make splits lists at spaces, and hands recipes to a shell. So while names are in a list, a
# space within one is held as a mark that no file has; and each name is quoted on its way out.
launchbounds_space := $(subst ,, )
launchbounds_hide = $(subst $(launchbounds_space),<space>,$1)
launchbounds_show = $(subst <space>, ,$1)
launchbounds_list = $(subst \ ,<space>,$1)
launchbounds_quote = '$(subst ','\'',$(call launchbounds_show,$1))'
# In a list of prerequisites, a bare ; would start a recipe.
launchbounds_escape = $(subst ;,\;,$(subst <space>,\ ,$1))
launchbounds_prerequisites = $(call launchbounds_escape,$(call launchbounds_list,$1))
launchbounds_find = $(wildcard $(subst <space>,\ ,$1))

# A wildcard or a ~ means what it does in a list of prerequisites.
launchbounds_expand = $(if $(findstring <space>,$1),$1,$(or $(wildcard $1),$1))
launchbounds_rules = $(foreach name,$(call launchbounds_list,$(LAUNCHBOUNDS_RULES)),$(call launchbounds_expand,$(name)))

# The IR files among the prerequisites. $1 is the pattern, which make fills in after the directory.
launchbounds_stem = $(call launchbounds_hide,$*)
launchbounds_directory = $(if $(findstring /,$*),$(dir $(launchbounds_stem)))
launchbounds_ir_name = $(launchbounds_directory)$(subst %,$(notdir $(launchbounds_stem)),$(call launchbounds_list,$1))
launchbounds_whole = $(subst $(call launchbounds_show,$1),$1,$^)
launchbounds_ir = $(filter %.ll %.bc,$(call launchbounds_whole,$(call launchbounds_ir_name,$1)))

launchbounds_rules_options = $(foreach name,$(launchbounds_rules),--rules $(call launchbounds_quote,$(name)))
launchbounds_options = $(launchbounds_rules_options) \
	$(foreach name,$(call launchbounds_ir,$1),--from-ir $(call launchbounds_quote,$(name)))
launchbounds_files = $(call launchbounds_quote,$<) -o $(call launchbounds_quote,$@)

# make passes over a pattern rule whose prerequisite is missing, and would call an old output up to
# date. Named by a phony target instead, a missing rules file must be made, or is an error.
launchbounds_missing := $(strip $(foreach name,$(launchbounds_rules),$(if $(call launchbounds_find,$(name)),,$(name))))
launchbounds_rules_prerequisites := $(call launchbounds_escape,$(filter-out $(launchbounds_missing),$(launchbounds_rules)))
ifneq ($(launchbounds_missing),)
launchbounds_rules_prerequisites += .launchbounds-rules
.PHONY: .launchbounds-rules
.launchbounds-rules: $(call launchbounds_escape,$(launchbounds_missing))
endif

# make knows only the times of files. So a checksum of the variables, and of the programs' versions,
# is kept in a file, which is written only when that changes.
launchbounds_settings := $(launchbounds_rules);$(LAUNCHBOUNDS_PTX_IR);$(LAUNCHBOUNDS_AMDGPU_IR);$(PTXAS_ARCH);\
	$(PTX_FIX_FLAGS);$(AMDGPU_NOTE_PATCH_FLAGS);$(PTXAS_FLAGS)
launchbounds_checksum := $(shell { printf %s $(call launchbounds_quote,$(launchbounds_settings)); \
	$(PTX_FIX) --version; $(AMDGPU_NOTE_PATCH) --version; $(PTXAS) --version; } 2>/dev/null | cksum)
launchbounds_rules_prerequisites += .launchbounds-settings
ifneq ($(launchbounds_checksum),$(shell cat .launchbounds-settings 2>/dev/null))
.launchbounds-settings: .launchbounds-always
endif
.launchbounds-settings:
	@echo '$(launchbounds_checksum)' >$@

%.nvptx.ll: %.nvptx.raw.ll $(launchbounds_rules_prerequisites)
	$(PTX_FIX) $(launchbounds_rules_options) $(PTX_FIX_FLAGS) --arch $(PTXAS_ARCH) $(launchbounds_files)

%.amdgcn.ll: %.amdgcn.raw.ll $(launchbounds_rules_prerequisites)
	$(AMDGPU_NOTE_PATCH) $(launchbounds_rules_options) $(AMDGPU_NOTE_PATCH_FLAGS) $(launchbounds_files)

%.nvptx.bc: %.nvptx.raw.bc $(launchbounds_rules_prerequisites)
	$(PTX_FIX) $(launchbounds_rules_options) $(PTX_FIX_FLAGS) --arch $(PTXAS_ARCH) $(launchbounds_files)

%.amdgcn.bc: %.amdgcn.raw.bc $(launchbounds_rules_prerequisites)
	$(AMDGPU_NOTE_PATCH) $(launchbounds_rules_options) $(AMDGPU_NOTE_PATCH_FLAGS) $(launchbounds_files)

%.ptx: %.raw.ptx $(call launchbounds_prerequisites,$(LAUNCHBOUNDS_PTX_IR)) $(launchbounds_rules_prerequisites)
	$(PTX_FIX) $(call launchbounds_options,$(LAUNCHBOUNDS_PTX_IR)) $(PTX_FIX_FLAGS) --arch $(PTXAS_ARCH) $(launchbounds_files)

%.cubin: %.ptx .launchbounds-settings
	$(PTXAS) -arch $(PTXAS_ARCH) $(PTXAS_FLAGS) $(launchbounds_files)

%.hsaco: %.raw.hsaco $(call launchbounds_prerequisites,$(LAUNCHBOUNDS_AMDGPU_IR)) $(launchbounds_rules_prerequisites)
	$(AMDGPU_NOTE_PATCH) $(call launchbounds_options,$(LAUNCHBOUNDS_AMDGPU_IR)) $(AMDGPU_NOTE_PATCH_FLAGS) $(launchbounds_files)

# The same danger for IR that is missing and cannot be made. These rules come into play only when
# those above do not apply. They go through a step in between, because make prefers any rule that
# needs no such step to one whose IR it would first have to make.
launchbounds_no_ir = $(error $(call launchbounds_show,$(call launchbounds_ir_name,$1)) is missing, and no rule makes it)
.PHONY: .launchbounds-always
%.ptx: %.ptx-without-ir ;
%.ptx-without-ir: %.raw.ptx .launchbounds-always
	$(call launchbounds_no_ir,$(LAUNCHBOUNDS_PTX_IR))
%.hsaco: %.hsaco-without-ir ;
%.hsaco-without-ir: %.raw.hsaco .launchbounds-always
	$(call launchbounds_no_ir,$(LAUNCHBOUNDS_AMDGPU_IR))

.DELETE_ON_ERROR:
.SECONDARY:
