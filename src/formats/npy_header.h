/* The Python dictionary that describes a .npy file's array. */
#ifndef BMX_NPY_HEADER_H
#define BMX_NPY_HEADER_H

#include "formats/elements.h"

typedef struct {
    bmx_element_type type;
    bool fortran_order;
    size_t n_rows, n_columns; /* a one-dimensional array is one column */
} bmx_npy_header;

/* Refuses, by name, a type or shape that is not a table of real numbers. */
bmx_status bmx_parse_npy_header(const char *text, size_t size, bmx_npy_header *header);

#endif
