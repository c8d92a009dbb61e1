#include "format/container/signs.h"

#include <elf.h>

#include "base/text.h"
#include "format/container/container.h"
#include "format/elf/object.h"

/* GCC and LLVM both keep such an object's symbols as plain text, for the linker. */
bool lbi_signs_of_registration(struct slice bytes)
{
    static const char *const names[] = {"__cudaRegisterFatBinary", "__cudaRegisterLinkedBinary",
                                        "__hipRegisterFatBinary", ".llvm.offloading"};

    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (lbi_text_contains(bytes, names[i]))
            return true;
    return false;
}

/* A program that only handles GPU code has the magic numbers too, so what follows one must fit. */
static bool is_gpu_elf(struct slice bytes)
{
    return lbi_object_is_for_machine(bytes, MACHINE_CUDA) ||
           lbi_object_is_for_machine(bytes, MACHINE_AMDGPU);
}

static bool is_fatbin(struct slice bytes)
{
    return slice_le(bytes, 4, 2) == 1 && slice_le(bytes, 6, 2) == 16;
}

static bool is_bundle(struct slice bytes)
{
    const uint64_t entries = slice_le(bytes, strlen(BUNDLE_MAGIC), 8);
    return entries > 0 && entries <= UINT8_MAX;
}

static bool is_compressed_bundle(struct slice bytes)
{
    const uint64_t version = slice_le(bytes, 4, 2);
    return version >= 1 && version <= 3 && slice_le(bytes, 6, 2) <= 1;
}

static bool is_ptx_target(struct slice bytes)
{
    return is_digit(slice_at(bytes, strlen("\n.target sm_")));
}

bool lbi_signs_of_an_image(struct slice bytes)
{
    static const struct {
        const char *magic;
        bool (*fits)(struct slice bytes);
    } images[] = {{ELFMAG, is_gpu_elf},
                  {FATBIN_MAGIC, is_fatbin},
                  {BUNDLE_MAGIC, is_bundle},
                  {COMPRESSED_BUNDLE_MAGIC, is_compressed_bundle},
                  {"\n.target sm_", is_ptx_target}};

    for (size_t i = 0; i < COUNT_OF(images); i++)
        for (size_t at = lbi_text_search(bytes, 0, images[i].magic); at < bytes.length;
             at = lbi_text_search(bytes, at + 1, images[i].magic))
            if (images[i].fits(slice_from(bytes, at)))
                return true;
    return false;
}
