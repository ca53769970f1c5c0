/* What the readers of the several formats share. */
#ifndef BMX_READER_H
#define BMX_READER_H

#include "bellmix/reader.h"
#include "core/memory.h"
#include "formats/elements.h"

/* Where a block's elements lie among the bytes held. */
typedef struct {
    const unsigned char *first;
    size_t n_rows;
    size_t row_step, column_step; /* in bytes */
} bmx_stored_rows;

struct bmx_reader {
    bmx_read_fn read;
    bmx_read_at_fn read_at; /* may be null */
    void *context;
    unsigned char *bytes; /* the part of the file that is held */
    size_t n_bytes, capacity;
    bmx_block unpacked;
    bool failed;

    /* A format's open function sets the rest. */
    bmx_status (*next)(bmx_reader *reader, size_t max_rows, bmx_stored_rows *stored);
    bmx_element_type type;
    size_t n_columns;
    size_t n_rows; /* in the file, where its header says */
    size_t offset; /* of the first element in the file */
    size_t stride; /* elements from one row to the next, or 0 in Fortran order */
    size_t n_given;
};

/* Reads on until `size` bytes are held, or the file ends. */
bmx_status bmx_reader_hold(bmx_reader *reader, size_t size);

bmx_status bmx_open_npy(bmx_reader *reader);
bmx_status bmx_open_vecs(bmx_reader *reader, bmx_reader_format format);

#endif
