/* Kaldi's vectors and matrices, in all their encodings, a block of rows at a time. */
#ifndef BMX_KALDI_ARRAY_H
#define BMX_KALDI_ARRAY_H

#include "formats/scanner.h"

typedef enum {
    BMX_KALDI_TEXT,
    BMX_KALDI_FLOAT,
    BMX_KALDI_DOUBLE,
    BMX_KALDI_CM,  /* a byte a value, between each column's quartiles */
    BMX_KALDI_CM2, /* two bytes a value, over one range */
    BMX_KALDI_CM3  /* one byte a value, over one range */
} bmx_kaldi_coding;

/* Starts as all zero, and may be opened again and again. A vector is one row, and so is a packed
 * triangle. */
typedef struct {
    bmx_scanner *source;
    bmx_kaldi_coding coding;
    char kind;        /* 'V' vector, 'M' matrix or 'P' packed triangle; 0 for text */
    bool is_vector;   /* as is text that lies on the line of its [, where Kaldi starts no matrix */
    size_t n_columns; /* 0 if it is empty */
    size_t n_rows;    /* SIZE_MAX until text reaches its end */
    size_t n_given;
    float least, range; /* of compressed values */
    uint64_t codes_at;  /* in the file, of a CM matrix that is too large to hold; otherwise 0 */
    bmx_buffer stored, values;
} bmx_kaldi_array;

/* Moves past the two bytes that start binary data, if they are next. */
bool bmx_kaldi_is_binary(bmx_scanner *s);

/* Reads the header, or the first row of text. With `one_row`, lines of text do not end rows. */
bmx_status bmx_kaldi_open(bmx_kaldi_array *array, bmx_scanner *s, bool binary, bool one_row);

/* Points `rows` at up to `max_rows` more rows, until the next call; at none after the last. */
bmx_status bmx_kaldi_rows(bmx_kaldi_array *array, size_t max_rows, bmx_rows *rows);

/* Passes over up to `count` rows. */
bmx_status bmx_kaldi_skip(bmx_kaldi_array *array, size_t count);

void bmx_kaldi_release(bmx_kaldi_array *array);

#endif
