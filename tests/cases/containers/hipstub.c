/* Stands in for the HIP runtime: prints what each registered wrapper points at. */
#include <stdio.h>
struct wrapper {
    unsigned magic, version;
    const char *data;
    void *unused;
};
void **__hipRegisterFatBinary(const struct wrapper *w)
{
    static void *handle;
    printf("wrapper %#x v%u -> %.4s\n", w->magic, w->version, w->data);
    return &handle;
}
void __hipUnregisterFatBinary(void)
{
}
void __hipRegisterFunction(void)
{
}
void __hipPopCallConfiguration(void)
{
}
void hipLaunchKernel(void)
{
}
int main(void)
{
    return 0;
}
