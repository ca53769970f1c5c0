/* As much of JSON as a model needs. The library depends on libc alone, so it is read here. */
#ifndef BMX_JSON_H
#define BMX_JSON_H

#include "formats/scanner.h"

enum { BMX_JSON_MAX_RANK = 3 };

/* Nested arrays of numbers, all of one length at each depth. Starts as all zero. */
typedef struct {
    bmx_buffer values;                   /* of doubles */
    size_t shape[BMX_JSON_MAX_RANK + 1]; /* ends with a 0 */
} bmx_json_numbers;

/* Reads one item of an array, or the value of the member `name` of an object. */
typedef bmx_status (*bmx_json_item_fn)(bmx_scanner *s, const char *name, void *context);

/* Each of these passes over white space first. `opening` is '[' or '{'. */
bmx_status bmx_json_each(bmx_scanner *s, char opening, bmx_json_item_fn item, void *context);
bmx_status bmx_json_read_numbers(bmx_scanner *s, bmx_json_numbers *numbers);
bmx_status bmx_json_read_string(bmx_scanner *s, bmx_buffer *out); /* appends it, and a null */
bmx_status bmx_json_skip(bmx_scanner *s);
bool bmx_json_take(bmx_scanner *s, const char *literal);

/* `shape` ends with a 0. */
void bmx_json_put_numbers(bmx_buffer *out, const double *values, const size_t *shape);
void bmx_json_put_string(bmx_buffer *out, const char *text);

#endif
