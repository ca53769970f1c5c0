/* Numbers as files store them, and their conversion to the types that rows have. */
#ifndef BMX_ELEMENTS_H
#define BMX_ELEMENTS_H

#include "bellmix/rows.h"

typedef struct {
    char kind; /* 'f' float, 'i' signed, 'u' unsigned or 'b' bool */
    bool big_endian;
    size_t size; /* in bytes */
} bmx_element_type;

bool bmx_element_type_known(bmx_element_type type);

/* The type that rows of such elements are given as. */
bmx_dtype bmx_element_dtype(bmx_element_type type);

/* Whether its bytes are already those of that dtype. */
bool bmx_element_is_native(bmx_element_type type);

/* The unsigned integer in `size` bytes, at most 8. */
uint64_t bmx_unpack_unsigned(const unsigned char *bytes, size_t size, bool big_endian);

/* Converts `count` elements that lie `step` bytes apart to an array of that type. */
void bmx_unpack_elements(bmx_element_type type, const unsigned char *bytes, size_t step,
                         size_t count, void *out);

#endif
