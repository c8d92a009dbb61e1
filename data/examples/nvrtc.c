/* Compiles a kernel with NVRTC, gives it launch bounds, and prints the PTX.
 *
 *     cc nvrtc.c $(pkg-config --cflags --libs launchbounds) -I$CUDA/include -L$CUDA/lib64 -lnvrtc
 */
#include <stdio.h>
#include <stdlib.h>

#include <launchbounds.h>
#include <nvrtc.h>

static const char source[] =
    "namespace app {\n"
    "template <typename T> __global__ void fill(T *p) { p[threadIdx.x] = 1; }\n"
    "template __global__ void fill(float *);\n"
    "}\n";

static const char rules[] = "rules:\n"
                            "  - kernel: app::fill<float>\n"
                            "    max_threads: 256\n"
                            "    min_blocks: 2\n";

/* The size counts a final NUL, which lb_rewrite accepts. */
static char *compile(size_t *size)
{
    nvrtcProgram program = NULL;
    char *ptx = NULL;

    if (nvrtcCreateProgram(&program, source, "fill.cu", 0, NULL, NULL) != NVRTC_SUCCESS)
        return NULL;
    if (nvrtcCompileProgram(program, 0, NULL) == NVRTC_SUCCESS &&
        nvrtcGetPTXSize(program, size) == NVRTC_SUCCESS)
        ptx = malloc(*size);
    if (ptx)
        nvrtcGetPTX(program, ptx);
    nvrtcDestroyProgram(&program);
    return ptx;
}

int main(void)
{
    size_t size = 0;
    char *ptx = compile(&size);
    char *bounded = NULL;
    char *messages = NULL;

    if (!ptx) {
        (void)fputs("NVRTC failed\n", stderr);
        return EXIT_FAILURE;
    }
    const enum lb_status status = lb_rewrite(ptx, size, rules, &bounded, NULL, &messages);
    (void)fputs(messages ? messages : "out of memory\n", stderr);
    /* A JIT compiler would give this to cuModuleLoadData. */
    if (status == LB_OK)
        (void)fputs(bounded, stdout);
    lb_free(bounded);
    lb_free(messages);
    free(ptx);
    return status == LB_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
