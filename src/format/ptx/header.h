/* Parses a kernel header: the text from ".entry" to the "{" or ";" that ends it. */
#ifndef LB_FORMAT_PTX_HEADER_H
#define LB_FORMAT_PTX_HEADER_H

#include "format/ptx/lex.h"
#include "model/kernel.h"

enum directive_kind {
    DIRECTIVE_BOUND,
    DIRECTIVE_EXPLICIT_CLUSTER,
    DIRECTIVE_BLOCKS_ARE_CLUSTERS,
    DIRECTIVE_UNKNOWN,
    DIRECTIVE_OTHER
};

/* Offsets count from ".entry". */
struct directive {
    enum directive_kind kind;
    struct token name;
    size_t operands, end;
    /* Of a bound: */
    enum lb_key key;
    enum form form;
    struct bound value;
};

struct header {
    struct slice symbol;
    bool has_body;
    struct buf directives; /* struct directive */
    size_t last_token_end; /* of the token before the closing one */
    struct token closing;
};

enum header_result { HEADER_PARSED, HEADER_INCOMPLETE, HEADER_FAILED };

/* `lexer` stands at ".entry". An incomplete header has reported nothing, and can be parsed again.
 */
enum header_result lbi_header_parse(struct header *header, struct lexer *lexer,
                                    struct lb_location file);
/* Whether `name`, with its dot, is a directive that declares a bound. */
bool lbi_directive_is_bound(struct slice name, enum lb_key *key, enum form *form);

#endif
