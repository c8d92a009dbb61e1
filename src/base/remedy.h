/* The names in lb_diag.remedy. A message of the library says what is wrong in words that suit any
 * caller. Where the cure depends on the caller, the diagnostic names it, and each program adds the
 * option or command that it has for that. launchbounds(3) lists the names, which are stable. */
#ifndef LB_BASE_REMEDY_H
#define LB_BASE_REMEDY_H

/* LB_FORCE would make the refused edit, raise the kept maximum, or silence the warning. */
#define REMEDY_FORCE_EDIT "force-edit"
#define REMEDY_FORCE_RAISE "force-raise"
#define REMEDY_FORCE_STRIP "force-strip"
/* LB_CLAMP would lower min_blocks, for the one architecture or for each of several. */
#define REMEDY_CLAMP "clamp"
#define REMEDY_CLAMP_EACH "clamp-each"
/* lb_rules_set_target, with the subject, would raise .version. */
#define REMEDY_SET_TARGET "set-target"
/* lb_rules_add_arch would name the GPU that the input does not. The subject is an example. */
#define REMEDY_NAME_ARCH "name-arch"
/* The values were probably meant as one size, for LB_MAX_THREADS. */
#define REMEDY_BLOCK_SHAPE "block-shape"
/* lb_process can read this input if it is given no output. */
#define REMEDY_INSPECT "inspect"
/* The edit belongs to an earlier step of the build. */
#define REMEDY_EDIT_PTX "edit-ptx"
#define REMEDY_REPAIR_IR "repair-ir"
/* lb_options.run_tool has no ptxas, or not the release that the subject names, if there is one. */
#define REMEDY_CHOOSE_PTXAS "choose-ptxas"
/* Selecting architectures, such as the subject, would leave this cubin as it is. */
#define REMEDY_SELECT_ARCH "select-arch"
/* The input is a source of bounds for lb_rules_read_ir, beside llc's output. */
#define REMEDY_READ_IR "read-ir"
/* The input, or some of its members, need the other lb_options.vendor. */
#define REMEDY_NVIDIA_INPUT "nvidia-input"
#define REMEDY_AMD_INPUT "amd-input"
#define REMEDY_NVIDIA_MEMBERS "nvidia-members"
#define REMEDY_AMD_MEMBERS "amd-members"

#endif
