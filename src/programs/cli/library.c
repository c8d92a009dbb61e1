#include "programs/cli/library.h"

#include <string.h>

/* A program that is linked to the shared library has its own copy of base, which works on the
 * library's contexts. Their layout is private, and may differ in another version. */
bool library_check_version(struct reporter *reporter)
{
    if (strcmp(lb_version(), PACKAGE_VERSION) == 0)
        return true;
    report(reporter, LB_ERROR, "tool", NULL,
           "this program is version %s, but liblaunchbounds is %s; install one version of both",
           PACKAGE_VERSION, lb_version());
    return false;
}
