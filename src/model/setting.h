/* The one form in which a bound travels: from the input, an option, a rule or IR, through the
 * policy, and back to the format that writes it. */
#ifndef LB_MODEL_SETTING_H
#define LB_MODEL_SETTING_H

#include "model/bounds.h"

enum verb {
    VERB_NONE, /* says nothing about the key; a zeroed setting is this */
    VERB_SET,
    VERB_STRIP
};

enum source { SOURCE_INPUT, SOURCE_IR, SOURCE_RULE, SOURCE_OPTION };

/* How the input wrote a value. */
enum form {
    FORM_PLAIN,
    FORM_OLD_NAME, /* such as .maxnctapersm */
    FORM_SHORT,    /* an AMDGPU size of fewer than three values */
    FORM_EMPTY,    /* an AMDGPU size of none */
    FORM_DROPPED,  /* IR states it, but in no form that llc reads for this GPU */
    FORM_INVALID,
    FORM_MACRO,      /* not a number until it is assembled */
    FORM_CONFLICTING /* the IR states values that cannot all hold, which has been reported */
};

/* IR can say more about a key than its value, which is all that the other formats hold. */
enum aspect {
    ASPECT_VALUE,
    ASPECT_EACH_DIMENSION,     /* a maximum limits each of x, y and z, and not only their product */
    ASPECT_LEAST,              /* the lower end of a range whose upper end is the maximum */
    ASPECT_BLOCKS_ARE_CLUSTERS /* the grid counts clusters of the required shape */
};

struct setting {
    enum lb_key key;
    enum verb verb;
    enum source source;
    enum form form;
    struct bound value; /* none for a strip */
    enum aspect aspect;
    bool is_of_all;           /* a strip of "all", which passes over what cannot be stripped */
    struct lb_location place; /* an option has no file */
};

static inline bool form_is_unknown(enum form form)
{
    return form == FORM_MACRO || form == FORM_CONFLICTING;
}

static inline bool form_has_value(enum form form)
{
    return form != FORM_INVALID && !form_is_unknown(form);
}

static inline struct setting setting_none(void)
{
    return (struct setting){.verb = VERB_NONE};
}

static inline struct setting setting_make(enum lb_key key, struct bound value, enum source source,
                                          struct lb_location place)
{
    return (struct setting){
        .key = key, .verb = VERB_SET, .source = source, .value = value, .place = place};
}

static inline struct setting setting_strip(enum lb_key key, enum source source,
                                           struct lb_location place)
{
    return (struct setting){.key = key, .verb = VERB_STRIP, .source = source, .place = place};
}

/* The rule or IR that asks for the setting; nowhere for the input's own. */
static inline struct lb_location setting_asked_at(struct setting setting)
{
    return setting.source == SOURCE_INPUT ? at_nowhere() : setting.place;
}

static inline struct setting setting_with_value(struct setting setting, struct bound value)
{
    setting.value = value;
    return setting;
}

#endif
