#include "formats/npy_header.h"

#include <string.h>

#include "core/error.h"
#include "core/memory.h"

typedef struct {
    const char *at, *end;
} span;

static int length(span text)
{
    return (int)(text.end - text.at);
}

/* Steps over blanks, then over `token` if that comes next. */
static bool take(span *text, const char *token)
{
    while (text->at < text->end && (*text->at == ' ' || *text->at == '\t' || *text->at == '\n'))
        text->at++;
    const size_t size = strlen(token);
    if ((size_t)length(*text) < size || memcmp(text->at, token, size) != 0)
        return false;
    text->at += size;
    return true;
}

static bool take_string(span *text, span *string)
{
    if (!take(text, "'") && !take(text, "\""))
        return false;
    *string = (span){text->at, memchr(text->at, text->at[-1], (size_t)length(*text))};
    if (string->end)
        text->at = string->end + 1;
    return string->end != NULL;
}

/* A number too large for a size_t becomes SIZE_MAX. */
static bool take_size(span *text, size_t *size)
{
    take(text, "");
    const char *start = text->at;
    for (*size = 0; text->at < text->end && *text->at >= '0' && *text->at <= '9'; text->at++)
        *size = bmx_add(bmx_mul(*size, 10), (size_t)(*text->at - '0'));
    return text->at > start;
}

static bool equals(span text, const char *word)
{
    return take(&text, word) && text.at == text.end;
}

static bmx_status corrupt(void)
{
    return bmx_fail(BMX_ERR_FORMAT, "the .npy header is corrupt");
}

static const char *kind_name(char kind)
{
    switch (kind) {
    case 'c':
        return "complex numbers";
    case 'S':
    case 'U':
        return "strings";
    case 'O':
        return "Python objects";
    case 'M':
    case 'm':
        return "dates or times";
    default:
        return "an unknown type";
    }
}

static bmx_status take_type(span *text, bmx_element_type *type)
{
    span name;
    if (take(text, "["))
        return bmx_fail(BMX_ERR_FORMAT, "the array has a structured dtype; save a plain array of "
                                        "real numbers");
    if (!take_string(text, &name))
        return corrupt();
    span rest = name;
    type->big_endian = take(&rest, ">");
    if (!type->big_endian && !take(&rest, "<") && !take(&rest, "="))
        take(&rest, "|"); /* no mark at all is native order too */
    if (rest.at == rest.end)
        return corrupt();
    type->kind = *rest.at++;
    if (take_size(&rest, &type->size) && rest.at == rest.end && bmx_element_type_known(*type))
        return BMX_OK;
    return bmx_fail(BMX_ERR_FORMAT, "the array holds %s (dtype %.*s), not real numbers",
                    kind_name(type->kind), length(name), name.at);
}

static bmx_status take_shape(span *text, bmx_npy_header *header)
{
    if (!take(text, "("))
        return corrupt();
    span shape = {text->at - 1, NULL};
    size_t sizes[2] = {1, 1}, rank = 0;
    for (size_t size; take_size(text, &size);) {
        sizes[rank++ % 2] = size;
        take(text, "L"); /* Python 2's long integers */
        if (!take(text, ","))
            break;
    }
    if (!take(text, ")"))
        return corrupt();
    shape.end = text->at;
    if (rank == 0 || rank > 2 || sizes[1] == 0)
        return bmx_fail(BMX_ERR_FORMAT, "the array has shape %.*s; reshape it to (rows, columns)",
                        length(shape), shape.at);
    if (bmx_mul(bmx_mul(sizes[0], sizes[1]), sizeof(long double)) > PTRDIFF_MAX)
        return bmx_fail(BMX_ERR_LIMIT, "the array's shape %.*s is too large to address",
                        length(shape), shape.at);
    header->n_rows = sizes[0];
    header->n_columns = sizes[1];
    return BMX_OK;
}

bmx_status bmx_parse_npy_header(const char *text, size_t size, bmx_npy_header *header)
{
    span rest = {text, text + size}, key;
    bool has_order = false;
    *header = (bmx_npy_header){0};
    if (!take(&rest, "{"))
        return corrupt();
    while (take_string(&rest, &key) && take(&rest, ":")) {
        if (equals(key, "descr")) {
            BMX_TRY(take_type(&rest, &header->type));
        } else if (equals(key, "shape")) {
            BMX_TRY(take_shape(&rest, header));
        } else if (equals(key, "fortran_order")) {
            header->fortran_order = take(&rest, "True");
            has_order = header->fortran_order || take(&rest, "False");
        } else {
            return corrupt();
        }
        take(&rest, ",");
    }
    const bool complete = header->type.size > 0 && header->n_columns > 0 && has_order;
    return complete && take(&rest, "}") ? BMX_OK : corrupt();
}
