/* Stands in for the HIP runtime, and writes each bundle that is registered to standard output,
 * behind its length in 8 bytes. It goes by the wrapper alone, as the real runtime does. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct wrapper {
    uint32_t magic, version;
    const char *image;
    void *unused;
};

/* It lies in .bss, which a move writes into the file. */
static volatile char zeros[5000];

static uint64_t word_at(const char *bytes)
{
    uint64_t word;

    memcpy(&word, bytes, sizeof word);
    return word;
}

static uint64_t length_of(const char *image)
{
    const char *entry = image + 32;
    uint64_t length = 0;

    if (memcmp(image, "CCOB\3", 5) == 0)
        return word_at(image + 8);
    if (memcmp(image, "__CLANG_OFFLOAD_BUNDLE__", 24) != 0)
        abort();
    for (uint64_t left = word_at(image + 24); left > 0; left--, entry += 24 + word_at(entry + 16))
        if (word_at(entry) + word_at(entry + 8) > length)
            length = word_at(entry) + word_at(entry + 8);
    return length;
}

void **__hipRegisterFatBinary(const struct wrapper *wrapper)
{
    static void *handle;
    const uint64_t length = length_of(wrapper->image);

    (void)fwrite(&length, sizeof length, 1, stdout);
    (void)fwrite(wrapper->image, 1, length, stdout);
    return &handle;
}

void __hipUnregisterFatBinary(void)
{
}

void __hipRegisterFunction(void)
{
}

void __hipRegisterVar(void)
{
}

void __hipPopCallConfiguration(void)
{
}

void hipLaunchKernel(void)
{
}

/* With an argument, it runs until its input ends. */
int main(int count, char **arguments)
{
    (void)arguments;
    (void)fflush(stdout);
    if (count > 1)
        (void)getchar();
    for (size_t i = 0; i < sizeof zeros; i++)
        if (zeros[i] != 0)
            return 1;
    return 0;
}
