/* The interface of a container. It hands its members to a callback, one at a time, and knows
 * nothing of kernels. A member may be a container itself.
 *
 * An image is one fatbin, bundle or offload binary. A linker lays them end to end, so the bytes of
 * one struct container may hold several images, each with its own members.
 *
 * Edits pass upward. A member's are made in a splice of its own, which the container nests in its
 * splice, beside the sizes and offsets that follow from them. So no byte is copied on the way out,
 * unless it has to be compressed. */
#ifndef LB_FORMAT_CONTAINER_CONTAINER_H
#define LB_FORMAT_CONTAINER_CONTAINER_H

#include "base/splice.h"
#include "format/elf/moved_part.h"

#define FATBIN_MAGIC "\x50\xED\x55\xBA"
#define BUNDLE_MAGIC "__CLANG_OFFLOAD_BUNDLE__"
#define COMPRESSED_BUNDLE_MAGIC "CCOB"
#define OFFLOAD_MAGIC "\x10\xFF\x10\xAD"
#define ARCHIVE_MAGIC "!<arch>\n"

/* What a host file tells the images in one of its sections, and learns of them. */
struct placement {
    bool keeps_length;      /* zeros fill up what the images give back */
    bool must_move_to_grow; /* so it pays to pack harder */
    bool is_pinned;         /* host code holds the start and the end of each member */
    struct buf images;      /* struct moved_part, from the start of the member's bytes */
};

/* A PTX entry of a fatbin, as it was before the edit. */
struct fatbin_ptx {
    const char *name;
    struct slice text, options;
    uint32_t sm;
    char suffix; /* 'a', 'f' or 0 */
    bool was_edited;
};

/* What lies beside a member in a fatbin that is being edited. */
struct fatbin_contents {
    const struct fatbin_ptx *ptx; /* none until all the PTX has been visited */
    size_t ptx_count;
    bool has_scrambled_ptx, has_lto_ir, has_unknown_entry;
};

struct member {
    struct slice name;
    struct slice bytes;
    struct slice options;     /* for ptxas; only a fatbin stores them */
    const uint8_t *stored_at; /* for progress reports: where in the container's bytes it lies */
    /* A member that may be edited has one of these two. Each is left empty to keep the member. */
    struct splice *edits;        /* of `bytes` */
    struct buf *replacement;     /* all the new bytes, for a container that packs them */
    struct placement *placement; /* only for a section of a host file */
    /* NULL unless it is an entry of a fatbin that is being edited. */
    const struct fatbin_contents *fatbin;
    bool is_host_entry; /* of a bundle, whose other entries have its GPU code */
    bool is_for_family; /* a fatbin's entry for a target such as sm_100f */
    /* It is the input of a device link whose output is in the same file. Of all that it holds, only
     * the PTX can still run: the driver links that for a GPU that has no cubin. */
    bool was_linked;
    bool is_of_device_link; /* its input or its output, in a file that has both */
    bool starts_fatbin;
    bool is_file; /* of an archive, which may hold anything */
};

struct container {
    struct lb_ctx *ctx;
    struct lb_location file;
    struct slice bytes;
    /* Returns false after a reported failure, which ends the walk. */
    bool (*visit)(const struct container *container, const struct member *member);
    /* For GPU code that is no member, and so cannot be read. `where` continues "its GPU code ". */
    void (*miss)(const struct container *container, const char *where);
    void *user;
    struct splice *splice;       /* NULL to only inspect */
    struct placement *placement; /* or NULL */
    uint64_t shift;              /* how far earlier images have pushed the current one */
    bool was_found;              /* by a search, so nobody expects it to hold GPU code */

    /* These number the members' names. */
    size_t images;  /* seen so far, with the current one */
    size_t entries; /* fatbin entries seen so far */
};

/* Visits the members of the image, host file or archive at offset `start` of container->bytes, and
 * sets *end to the offset where it ends. */
typedef bool container_walk_fn(struct container *container, size_t start, size_t *end);

/* Each is in the file of its name. */
container_walk_fn lbi_archive_walk, lbi_bundle_walk, lbi_compressed_bundle_walk, lbi_fatbin_walk,
    lbi_host_walk, lbi_offload_walk;

/* How long the image from `start` to `end` may become before anything has to move; SIZE_MAX where
 * growing costs nothing. A compressed image packs harder to stay within it. */
size_t lbi_container_room(const struct container *container, size_t start, size_t end);
/* Pads an image that has been walked. The next one stays where it is if that leaves room, and else
 * is pushed by a multiple of `next_alignment`. */
void lbi_container_place_image(struct container *container, struct moved_part image,
                               uint64_t next_alignment);
/* Visits a member. From the second image on, its name gets the image's number. */
bool lbi_container_visit_numbered(struct container *container, struct member member);

#define container_fail(container, offset, ...) \
    diag_fail((container)->ctx, DIAG_MALFORMED, at_offset((container)->file, (offset)), __VA_ARGS__)

#endif
