/* Each demangler has its own spelling. Nsight Systems and Nsight Compute use cu++filt's.
 *
 *   ours, and c++filt           cu++filt                          llvm-cxxfilt
 *   256, true, 4ul              (int)256, (bool)1, (unsigned long)4
 *   float const*                const float *
 *   (anonymous namespace)       <unnamed>
 *   {lambda(int)#2}             [lambda(int) (instance 2)]        'lambda0'(int)
 *   f<int>(int)::{lambda...     void f<int>(T1)::[lambda...       void f<int>(int)::'lambda...
 *   &(sq(float))                &sq                               &sq(float)
 *   decltype(nullptr)           std::nullptr_t                    std::nullptr_t
 *   k<int>, with an empty pack  k<int, >
 *
 * nvprof writes int=256. Respelling is a descent over nested lists of arguments, which copies what
 * it does not know, so it takes any text. It cannot bring back what a demangler left out, such as
 * the type that T1 stands for; rules/pasted.c allows for that. */
#include "base/text.h"
#include "model/printed.h"

/* Real names nest a few dozen deep. Lists past this are copied as plain text. */
enum { DEEPEST_LIST = 200 };

struct speller {
    struct slice rest; /* of the input */
    struct buf *out;
    size_t depth;
    enum spelled_by spelled_by;
};

/* One argument or parameter while it is written. */
struct argument {
    size_t start;           /* in the output */
    size_t name_start;      /* of its last qualified name; a return type may lie before that */
    const char *qualifiers; /* which led the type, and are due behind it */
};

static void respell_list(struct speller *speller, uint8_t closer);

static bool take(struct speller *speller, const char *text)
{
    return slice_take_prefix(&speller->rest, text);
}

/* The same, for text that we would not have printed. */
static bool take_foreign(struct speller *speller, const char *text)
{
    if (!take(speller, text))
        return false;
    speller->spelled_by = SPELLED_BY_OTHERS;
    return true;
}

static struct slice take_while(struct speller *speller, bool (*is_wanted)(uint8_t))
{
    size_t length = 0;

    while (is_wanted(slice_at(speller->rest, length)))
        length++;
    const struct slice taken = slice_range(speller->rest, 0, length);
    speller->rest = slice_from(speller->rest, length);
    return taken;
}

static void put(struct speller *speller, const char *text)
{
    lbi_buf_append_text(speller->out, text);
}

static void copy_byte(struct speller *speller)
{
    lbi_buf_append(speller->out, speller->rest.data, (size_t)smaller(speller->rest.length, 1));
    speller->rest = slice_from(speller->rest, 1);
}

/* "(long)5" and "long=5" are "5l". Other types keep their cast. */
static void respell_literal(struct speller *speller)
{
    static const struct {
        const char *cast, *assignment, *suffix;
    } types[] = {{"(int)", "int=", ""},
                 {"(unsigned int)", "unsigned int=", "u"},
                 {"(long)", "long=", "l"},
                 {"(unsigned long)", "unsigned long=", "ul"},
                 {"(long long)", "long long=", "ll"},
                 {"(unsigned long long)", "unsigned long long=", "ull"}};

    if (take_foreign(speller, "(bool)1") || take_foreign(speller, "bool=1"))
        put(speller, "true");
    if (take_foreign(speller, "(bool)0") || take_foreign(speller, "bool=0"))
        put(speller, "false");
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (!take_foreign(speller, types[i].cast) && !take_foreign(speller, types[i].assignment))
            continue;
        if (take(speller, "-"))
            put(speller, "-");
        const struct slice digits = take_while(speller, is_digit);
        lbi_buf_append_slice(speller->out, digits);
        if (digits.length > 0)
            put(speller, types[i].suffix);
        return;
    }
}

static const char *take_leading_qualifiers(struct speller *speller)
{
    if (take_foreign(speller, "const volatile "))
        return " const volatile";
    if (take_foreign(speller, "const "))
        return " const";
    if (take_foreign(speller, "volatile "))
        return " volatile";
    return "";
}

static void put_qualifiers(struct speller *speller, struct argument *argument)
{
    put(speller, argument->qualifiers);
    argument->qualifiers = "";
}

static void drop_return_type(struct speller *speller, struct argument *argument)
{
    struct buf *out = speller->out;

    if (argument->name_start == argument->start || argument->name_start > out->length)
        return;
    memmove(out->data + argument->start, out->data + argument->name_start,
            out->length - argument->name_start);
    out->length -= argument->name_start - argument->start;
    argument->name_start = argument->start;
}

/* A word after a type starts another name, with a blank before it. */
static void start_word(struct speller *speller, struct argument *argument, bool is_qualifier)
{
    const struct slice written = slice_from(buf_slice(speller->out), argument->start);
    const uint8_t last = written.length > 0 ? written.data[written.length - 1] : 0;

    if (!is_word_character(last) && last != '>' && last != ')' && last != '*' && last != '}')
        return;
    put(speller, " ");
    if (!is_qualifier)
        argument->name_start = speller->out->length;
}

static bool is_operator_sign(uint8_t c)
{
    return c != 0 && strchr("<>=!+-/%^|~", c) != NULL;
}

static void respell_word(struct speller *speller, struct argument *argument)
{
    const struct slice word = take_while(speller, is_word_character);
    const bool is_qualifier =
        slice_is(word, "const") || slice_is(word, "volatile") || slice_is(word, "restrict");

    start_word(speller, argument, is_qualifier);
    lbi_buf_append_slice(speller->out, word);
    if (slice_is(word, "operator")) {
        take_while(speller, is_blank);
        lbi_buf_append_slice(speller->out, take_while(speller, is_operator_sign));
    }
}

/* Copies the brackets, and respells what is between them. */
static void respell_brackets(struct speller *speller)
{
    const uint8_t closer = slice_starts(speller->rest, "<") ? '>' : ')';

    copy_byte(speller);
    respell_list(speller, closer);
    if (slice_at(speller->rest, 0) == closer)
        copy_byte(speller);
}

/* What follows "[lambda" or "[unnamed type". */
static void respell_nvidia_instance(struct speller *speller)
{
    if (slice_starts(speller->rest, "("))
        respell_brackets(speller);
    take(speller, " (instance ");
    put(speller, "#");
    lbi_buf_append_slice(speller->out, take_while(speller, is_digit));
    take(speller, ")]");
    put(speller, "}");
}

/* What follows "'lambda" or "'unnamed". The first has no number, and the second has 0. */
static void respell_llvm_instance(struct speller *speller)
{
    uint64_t number = 0;
    const bool has_number = lbi_text_digits(take_while(speller, is_digit), 10, &number);

    take(speller, "'");
    if (slice_starts(speller->rest, "("))
        respell_brackets(speller);
    lbi_buf_printf(speller->out, "#%" PRIu64 "}", has_number ? number + 2 : 1);
}

/* Returns whether the input went on with one of these phrases. */
static bool respell_phrase(struct speller *speller, struct argument *argument)
{
    static const struct {
        const char *theirs, *ours;
        void (*finish)(struct speller *speller);
    } phrases[] = {
        {"<unnamed>::", ANONYMOUS_NAMESPACE "::", NULL},
        {ANONYMOUS_NAMESPACE, ANONYMOUS_NAMESPACE, NULL},
        {"std::nullptr_t", "decltype(nullptr)", NULL},
        {"{unnamed type", "{unnamed type", NULL},
        {"[lambda", "{lambda", respell_nvidia_instance},
        {"[unnamed type", "{unnamed type", respell_nvidia_instance},
        {"'lambda", "{lambda", respell_llvm_instance},
        {"'unnamed", "{unnamed type", respell_llvm_instance},
    };

    for (size_t i = 0; i < COUNT_OF(phrases); i++) {
        if (speller->rest.data[0] != (uint8_t)phrases[i].theirs[0])
            continue;
        if (!take(speller, phrases[i].theirs))
            continue;
        if (strcmp(phrases[i].theirs, phrases[i].ours) != 0)
            speller->spelled_by = SPELLED_BY_OTHERS;
        start_word(speller, argument, false);
        put(speller, phrases[i].ours);
        if (phrases[i].finish)
            phrases[i].finish(speller);
        return true;
    }
    return false;
}

static void respell_parentheses(struct speller *speller, struct argument *argument)
{
    /* As in "const float (*)[4]". */
    if (slice_starts(speller->rest, "(*") || slice_starts(speller->rest, "(&"))
        put_qualifiers(speller, argument);
    const bool follows_template = slice_ends(buf_slice(speller->out), ">");
    respell_brackets(speller);
    /* They belonged to a function that encloses what is being named. Only a template's symbol has
     * a return type, so in "float f(int)::S::*" the float is the member's type. */
    if (follows_template &&
        (slice_starts(speller->rest, "::") || slice_starts(speller->rest, " const::")))
        drop_return_type(speller, argument);
}

static void respell_token(struct speller *speller, struct argument *argument)
{
    const uint8_t c = speller->rest.data[0];
    const bool may_nest = speller->depth < DEEPEST_LIST;

    if (may_nest && respell_phrase(speller, argument))
        return;
    if (is_blank(c)) {
        /* cu++filt writes a pointer to a member as "int  :: S::*". */
        if (!take_foreign(speller, "  :: "))
            take_while(speller, is_blank);
    } else if (is_word_character(c)) {
        respell_word(speller, argument);
    } else if (may_nest && c == '<') {
        respell_brackets(speller);
    } else if (may_nest && c == '(') {
        respell_parentheses(speller, argument);
    } else {
        const bool ends_type = c == '*' || c == '&' || c == '\\' || c == '[';
        if (ends_type && lbi_printed_tag_length(speller->rest, 0) == 0)
            put_qualifiers(speller, argument);
        if (c == '\\')
            copy_byte(speller);
        copy_byte(speller);
    }
}

/* A ')' ends a list in '<' too, whose '<' was then a comparison. */
static bool is_at_end_of_list(const struct speller *speller, uint8_t closer)
{
    if (speller->rest.length == 0)
        return true;
    return closer != 0 && (speller->rest.data[0] == closer || speller->rest.data[0] == ')');
}

static void respell_argument(struct speller *speller, uint8_t closer)
{
    const bool is_address = take(speller, "&");
    const bool is_wrapped =
        is_address && !slice_starts(speller->rest, ANONYMOUS_NAMESPACE) && take(speller, "(");

    if (is_address)
        put(speller, "&");
    struct argument argument = {.start = speller->out->length, .name_start = speller->out->length};
    respell_literal(speller);
    argument.qualifiers = take_leading_qualifiers(speller);
    while (!is_at_end_of_list(speller, closer) && speller->rest.data[0] != ',')
        respell_token(speller, &argument);
    put_qualifiers(speller, &argument);
    /* Where the function has a return type, we put all of it in parentheses. */
    if (is_address && !is_wrapped && argument.name_start > argument.start)
        speller->spelled_by = SPELLED_BY_OTHERS;
    if (is_address)
        drop_return_type(speller, &argument);
    if (is_wrapped)
        take(speller, ")");
}

/* Stops at the `closer`, which is 0 for the whole text. Empty packs are left out. */
static void respell_list(struct speller *speller, uint8_t closer)
{
    const size_t start = speller->out->length;

    speller->depth++;
    for (;;) {
        take_while(speller, is_blank);
        if (is_at_end_of_list(speller, closer))
            break;
        if (take(speller, ","))
            continue;
        if (speller->out->length > start)
            put(speller, ", ");
        respell_argument(speller, closer);
    }
    speller->depth--;
}

enum spelled_by lbi_printed_respell(struct slice text, struct buf *out)
{
    struct speller speller = {.rest = text, .out = out, .spelled_by = SPELLED_BY_US};

    respell_list(&speller, 0);
    return speller.spelled_by;
}
