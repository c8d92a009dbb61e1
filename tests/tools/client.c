/* The smallest client of an installed library. */
#include <launchbounds.h>
#include <stdio.h>
#include <string.h>

int main(void)
{
    static const char ptx[] = ".version 8.0 .target sm_90 .entry _ZN3app4fillEv() {}";
    char *edited = NULL;
    const enum lb_status status = lb_rewrite(
        ptx, sizeof ptx, "rules: [{kernel: app::fill, max_threads: 64}]", &edited, NULL, NULL);
    const int worked = status == LB_OK && strstr(edited, ".maxntid 64");

    (void)printf("liblaunchbounds %s: %s\n", lb_version(), lb_status_string(status));
    lb_free(edited);
    return !worked;
}
