# GNU make rules for the steps after llc:
#     NAME.raw.ptx -> NAME.ptx -> NAME.cubin        NAME.raw.hsaco -> NAME.hsaco
#
# Set these before including this file. Each may be empty.
#     LAUNCHBOUNDS_RULES        rules files
#     LAUNCHBOUNDS_PTX_IR       the IR behind NAME.raw.ptx, as a pattern such as %.nvptx.ll
#     LAUNCHBOUNDS_AMDGPU_IR    the same for NAME.raw.hsaco
#
# A file does not record who set a bound, so the compiler's output is kept and every
# edit starts from it. That is how a changed or deleted rule takes effect.

PTX_FIX ?= ptx-fix
AMDGPU_NOTE_PATCH ?= amdgpu-note-patch
PTXAS ?= ptxas
PTXAS_ARCH ?= sm_90

launchbounds_options = $(addprefix --rules ,$(LAUNCHBOUNDS_RULES)) \
	$(addprefix --from-ir ,$(filter %.ll %.bc,$^))

%.ptx: %.raw.ptx $(LAUNCHBOUNDS_PTX_IR) $(LAUNCHBOUNDS_RULES)
	$(PTX_FIX) $(strip $(launchbounds_options) $(PTX_FIX_FLAGS)) --arch $(PTXAS_ARCH) $< -o $@

%.cubin: %.ptx
	$(PTXAS) -arch $(PTXAS_ARCH) $(PTXAS_FLAGS) $< -o $@

%.hsaco: %.raw.hsaco $(LAUNCHBOUNDS_AMDGPU_IR) $(LAUNCHBOUNDS_RULES)
	$(AMDGPU_NOTE_PATCH) $(strip $(launchbounds_options) $(AMDGPU_NOTE_PATCH_FLAGS)) $< -o $@

.DELETE_ON_ERROR:
.SECONDARY:
