/* One call of lbi_resize_notes, and the refusals that its steps share. Private to elf/. */
#ifndef LB_FORMAT_ELF_REQUEST_H
#define LB_FORMAT_ELF_REQUEST_H

#include "base/splice.h"
#include "format/elf/symbols.h"

/* Real objects have one note section to change, and about ten segments. The bounds keep the work
 * linear. */
enum { MOST_CHANGES = 64, MOST_SEGMENTS = 256 };

struct resize_request {
    const struct object *object;
    const struct new_section *changes;
    size_t change_count;
    struct symbol_table symbol_tables[2]; /* .dynsym and .symtab */
    struct splice *splice;
};

/* Reports a layout in which the notes cannot change. Returns false. */
bool lbi_resize_refuse(const struct resize_request *request, const char *cause);

/* A label is a symbol that marks a place in a section, other than the section's own symbol. Code
 * may hold its address, with no relocation left to correct, so what it marks has to stay put. */

/* Whether an allocated section has a label at one of these addresses. */
bool lbi_resize_has_label_at(const struct resize_request *request, struct range addresses);
/* Reports a label of the note section `index`, from `first` bytes into it up to and including its
 * end. `earlier_form` names what the user should patch instead: "assembly" or "relocatable object".
 */
bool lbi_resize_check_labels(const struct resize_request *request, size_t index, uint64_t first,
                             const char *earlier_form);

#endif
