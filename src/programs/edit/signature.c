#include "programs/edit/signature.h"

#include <stdlib.h>
#include <string.h>

#include "launchbounds.h"

static char *pattern_of(const char *symbol)
{
    char usual[4096];
    const size_t length = lb_pattern_from_name(symbol, 1, usual, sizeof usual);

    if (length == 0 && symbol[0] != '\0')
        return NULL;
    if (length < sizeof usual)
        return strdup(usual);
    char *longer = malloc(length + 1);
    if (longer && lb_pattern_from_name(symbol, 1, longer, length + 1) == length)
        return longer;
    free(longer);
    return NULL;
}

/* The pattern for a symbol is its signature, with a backslash before each wildcard. */
char *signature_of(const char *symbol)
{
    char *text = pattern_of(symbol);
    size_t length = 0;

    if (!text)
        return NULL;
    for (size_t at = 0; text[at] != '\0'; at++) {
        if (text[at] == '\\' && text[at + 1] != '\0')
            at++;
        text[length++] = text[at];
    }
    text[length] = '\0';
    return text;
}
