#include "formats/json.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"

enum { MAX_DEPTH = 64 };

static const char NUMBER_STOPS[] = ",]}";

bool bmx_json_take(bmx_scanner *s, const char *literal)
{
    bmx_skip_space(s);
    return bmx_scan_match(s, literal, strlen(literal));
}

/* The four digits after "\u", or -1. */
static long read_code_unit(bmx_scanner *s)
{
    char digits[5] = "";
    for (size_t i = 0; i < 4; i++)
        digits[i] = (char)bmx_next_byte(s);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

static bool read_escape(bmx_scanner *s, bmx_buffer *out)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const int c = bmx_next_byte(s);
    const char *letter = c > 0 ? strchr(letters, c) : NULL;
    if (letter) {
        bmx_append(out, meanings + (letter - letters), 1);
        return true;
    }
    long code = c == 'u' ? read_code_unit(s) : -1;
    if (code >> 10 == 0x36 && bmx_scan_match(s, "\\u", 2)) { /* a pair of surrogates */
        const long low = read_code_unit(s);
        code = low >> 10 == 0x37 ? 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff)) : -1;
    }
    if (code <= 0 || code >> 11 == 0x1b)
        return false;
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    const int more = (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);
    for (int i = more; i >= 0; i--) {
        const long bits = code >> 6 * i;
        bmx_append(out, &(unsigned char){i == more ? leads[more] | bits : 0x80 | (bits & 0x3f)}, 1);
    }
    return true;
}

bmx_status bmx_json_read_string(bmx_scanner *s, bmx_buffer *out)
{
    if (!bmx_json_take(s, "\""))
        return bmx_scan_expected(s, "a string in double quotes");
    while (!bmx_scan_match(s, "\"", 1)) {
        if (bmx_peek(s) < ' ')
            return bmx_scan_expected(s, "the end of a string");
        const char c = (char)bmx_next_byte(s);
        if (c != '\\')
            bmx_append(out, &c, 1);
        else if (!read_escape(s, out) && bmx_peek(s) != EOF)
            return bmx_scan_fail(s, "a string has an escape that stands for no usable character");
    }
    return bmx_append(out, "", 1) ? BMX_OK : bmx_fail_memory("a string");
}

bmx_status bmx_json_each(bmx_scanner *s, char opening, bmx_json_item_fn item, void *context)
{
    const bool object = opening == '{';
    const char *closing = object ? "}" : "]";
    if (!bmx_json_take(s, object ? "{" : "["))
        return bmx_scan_expected(s, object ? "an object" : "an array");
    BMX_OWNED bmx_buffer name = {0};
    for (bool first = true; !bmx_json_take(s, closing); first = false) {
        name.size = 0;
        if (!first && !bmx_json_take(s, ","))
            return bmx_scan_expected(s, object ? "a comma or }" : "a comma or ]");
        if (object)
            BMX_TRY(bmx_json_read_string(s, &name));
        if (object && !bmx_json_take(s, ":"))
            return bmx_scan_expected(s, "a colon");
        BMX_TRY(item(s, name.bytes, context));
    }
    return BMX_OK;
}

static bmx_status skip_item(bmx_scanner *s, const char *name, void *context)
{
    (void)name;
    size_t depth = *(const size_t *)context + 1;
    const int c = bmx_skip_space(s);
    if (depth > MAX_DEPTH)
        return bmx_scan_fail(s, "values are nested more than %d deep", MAX_DEPTH);
    if (c == '[' || c == '{')
        return bmx_json_each(s, (char)c, skip_item, &depth);
    if (bmx_json_take(s, "true") || bmx_json_take(s, "false") || bmx_json_take(s, "null"))
        return BMX_OK;
    BMX_OWNED bmx_buffer unused = {0};
    return c == '"' ? bmx_json_read_string(s, &unused) : bmx_scan_number(s, NUMBER_STOPS, &unused);
}

bmx_status bmx_json_skip(bmx_scanner *s)
{
    return skip_item(s, NULL, &(size_t){0});
}

typedef struct {
    bmx_json_numbers *numbers;
    size_t *rank; /* the depth of the first number, or 0 until then */
    size_t depth, count;
} level;

static bmx_status read_nested(bmx_scanner *s, const char *name, void *context)
{
    (void)name;
    level *outer = context, inner = {outer->numbers, outer->rank, outer->depth + 1, 0};
    outer->count++;
    const bool nested = bmx_skip_space(s) == '[';
    if (!nested && *outer->rank == 0)
        *outer->rank = outer->depth;
    if (*outer->rank ? outer->depth == *outer->rank : outer->depth == BMX_JSON_MAX_RANK)
        return bmx_scan_number(s, "[,]}", &outer->numbers->values);

    BMX_TRY(bmx_json_each(s, '[', read_nested, &inner));
    size_t *length = &outer->numbers->shape[outer->depth];
    if (inner.count == 0)
        return bmx_scan_fail(s, "an array is empty");
    if (*length && *length != inner.count)
        return bmx_scan_fail(s, "an array has %zu items, but the one before has %zu", inner.count,
                             *length);
    *length = inner.count;
    return BMX_OK;
}

bmx_status bmx_json_read_numbers(bmx_scanner *s, bmx_json_numbers *numbers)
{
    return read_nested(s, NULL, &(level){.numbers = numbers, .rank = &(size_t){0}});
}

void bmx_json_put_numbers(bmx_buffer *out, const double *values, const size_t *shape)
{
    size_t step = 1;
    for (const size_t *length = shape + 1; *length; length++)
        step *= *length;
    bmx_append_text(out, "[");
    for (size_t i = 0; i < *shape; i++) {
        bmx_append_text(out, i == 0 ? "" : shape[1] ? ",\n    " : ", ");
        if (shape[1])
            bmx_json_put_numbers(out, values + i * step, shape + 1);
        else
            bmx_append_decimal(out, values[i], 17);
    }
    bmx_append_text(out, "]");
}

void bmx_json_put_string(bmx_buffer *out, const char *text)
{
    bmx_append_text(out, "\"");
    for (; *text; text++) {
        char escaped[8] = {*text};
        const bool is_c1_control =
            (unsigned char)*text == 0xc2 && ((unsigned char)text[1] & 0xe0) == 0x80;
        text += is_c1_control; /* U+0080 to U+009F, which steer a terminal too */
        if (is_c1_control || (unsigned char)*text < ' ' || *text == '"' || *text == '\\')
            snprintf(escaped, sizeof escaped, "\\u%04x", (unsigned char)*text);
        bmx_append_text(out, escaped);
    }
    bmx_append_text(out, "\"");
}
