#include "input/table/span.h"

#include <ctype.h>
#include <jansson.h>
#include <stdint.h>
#include <string.h>

text_span span_of(const char *text)
{
    return (text_span){text, strlen(text)};
}

bool span_is_one_of(text_span span, const char *const *words)
{
    for (; *words; words++)
        if ((span.size == 0 ||
             (**words | 0x20) == (*span.text | 0x20)) && /* first letters, for speed */
            strlen(*words) == span.size &&
            strncasecmp(span.text, *words, span.size) == 0)
            return true;
    return false;
}

static bool strip(text_span *span, const char *const *words, bool front)
{
    for (; *words && span->size > 0; words++) {
        if (front && **words != *span->text) /* first letters, for speed */
            continue;
        const size_t size = strlen(*words);
        if (size <= span->size &&
            memcmp(span->text + (front ? 0 : span->size - size), *words, size) == 0) {
            span->text += front ? size : 0;
            span->size -= size;
            return true;
        }
    }
    return false;
}

bool strip_prefix(text_span *span, const char *const *words)
{
    return strip(span, words, true);
}

bool strip_suffix(text_span *span, const char *const *words)
{
    return strip(span, words, false);
}

static bool is_visible_ascii(char c)
{
    return c > ' ' && c <= '~';
}

text_span trimmed(text_span span)
{
    static const char *const spaces[] = {" ", "\t", "\u00a0", "\u2009", "\u202f", "\u3000", NULL};
    while (span.size > 0 &&
           !(is_visible_ascii(span.text[0]) && is_visible_ascii(span.text[span.size - 1])) &&
           (strip_prefix(&span, spaces) || strip_suffix(&span, spaces)))
        continue;
    return span;
}

static size_t take_whole(text_span *span, size_t otherwise)
{
    size_t value = 0, size = 0;
    for (; size < span->size && size < 18 && isdigit((unsigned char)span->text[size]); size++)
        value = 10 * value + (size_t)(span->text[size] - '0');
    *span = (text_span){span->text + size, span->size - size};
    return size > 0 ? value : otherwise;
}

bool parse_range(text_span span, size_t *first, size_t *last)
{
    *first = *last = take_whole(&span, span.size > 2 && *span.text == '.');
    if (strip_prefix(&span, WORDS("..")))
        *last = take_whole(&span, SIZE_MAX);
    else if (strip_prefix(&span, WORDS("-")))
        *last = take_whole(&span, 0);
    return span.size == 0 && *first >= 1 && *first <= *last;
}

bool is_utf8(text_span span)
{
    json_t *string = json_stringn(span.size ? span.text : "", span.size);
    const bool valid = string != NULL;
    json_decref(string);
    return valid;
}
