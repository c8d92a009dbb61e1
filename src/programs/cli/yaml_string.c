#include "programs/cli/yaml_string.h"

bool yaml_can_hold(const char *text)
{
    return lb_escape(text, NULL, 0) == strlen(text) && !strstr(text, "\xEF\xBF\xBE") &&
           !strstr(text, "\xEF\xBF\xBF");
}

/* Single quotes leave the backslashes of a pattern as they are. */
void yaml_append_quoted(struct buf *out, const char *text)
{
    if (!strpbrk(text, "\"\\")) {
        lbi_buf_printf(out, "\"%s\"", text);
        return;
    }
    lbi_buf_append_text(out, "'");
    for (; *text; text++) {
        if (*text == '\'')
            lbi_buf_append_text(out, "'");
        lbi_buf_append(out, text, 1);
    }
    lbi_buf_append_text(out, "'");
}
