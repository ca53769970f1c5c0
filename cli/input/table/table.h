/* A data file of any format, as named columns that come a block of rows at a time. */
#ifndef CLI_TABLE_H
#define CLI_TABLE_H

#include "bellmix/reader.h"
#include "input/table/settings.h"
#include "input/table/span.h"
#include "input/table/stream.h"

#define SAVE_AS_CSV "save it as CSV or .npy"

/* Only the first kind is fitted by default. */
typedef enum {
    COLUMN_NUMBERS,
    COLUMN_COUNTER,    /* 0, 1, 2, ... or 1, 2, 3, ... */
    COLUMN_IDENTIFIER, /* distinct whole numbers, under a name such as patient_id */
    COLUMN_INDEX,      /* a first column with no name, as R and pandas write */
    COLUMN_NOMINAL,    /* declared so */
    COLUMN_TEXT,
    COLUMN_UNOBSERVED, /* named, with rows, and missing in all that were previewed */
    COLUMN_EMPTY,
    COLUMN_KEY /* an archive's last column */
} column_kind;

/* The words and numbers of --na-values. */
typedef struct {
    char **words; /* ends with null */
    double *numbers;
    size_t n_words, n_numbers;
} na_values;

typedef struct {
    size_t *indices;
    size_t count, capacity;
} column_set;

/* One matrix of an archive. It may have no rows. */
typedef struct {
    char *key;
    size_t first_row; /* in the file, from 0 */
} table_entry;

typedef struct table table;
struct table {
    const char *name;
    stream *bytes;
    size_t n_columns, columns_capacity;
    char **names;  /* stand-ins where the file has none; the others are distinct */
    bool *unnamed; /* which are stand-ins */
    bool has_header, keyed;
    column_kind *kinds;
    size_t n_previewed; /* the rows that the kinds were judged by, or 0 for all */
    bmx_dtype dtype;
    na_values missing;
    char separator, decimal; /* of text; otherwise 0 */
    /* Instead of the `kept` cells, all of the text is kept: for each cell, what precedes it and the
     * cell as written; and in the last block, which has no rows, what follows the last cell. */
    bool verbatim;
    size_t stored_offset, stored_stride; /* as bmx_reader_in_place() sets them, or 0 */

    /* Fill these before the first block. */
    column_set used; /* to read as numbers: the modelled ones, then any errors and weights */
    size_t n_errors;
    column_set kept; /* to keep as text */

    /* The latest block. */
    size_t n_rows;
    void *values;   /* [n_rows][used.count], with NaN where one is missing */
    size_t *places; /* [n_rows] lines of text, or else rows */
    char *kept_text;
    size_t *kept_starts; /* [n_rows * kept.count + 1] */
    size_t n_kept_cells, n_kept_bytes;
    table_entry *entries; /* if keyed: the old ones began before this block, and the rest in it */
    size_t n_entries, n_old_entries, entries_capacity;
    size_t values_capacity, places_capacity, text_capacity, starts_capacity;

    /* What a format provides. */
    void *reader;
    bool (*read_block)(table *source, size_t max_rows);
    void (*close_reader)(void *reader);
};

/* The format that the end of a name stands for, or FORMAT_AUTO. */
int format_by_name(const char *path);

/* Whether the name ends as only those of data files do. */
bool is_named_as_data(const char *path);

/* Null on failure. */
table *table_open(const char *path, const input_settings *settings);
void table_close(table *source);

/* Reads at least one row and at most `max_rows`, or none at the end. */
bool table_next(table *source, size_t max_rows);

/* They count through the block, row by row. */
text_span table_kept_cell(const table *source, size_t index);

/* Says where a cell is. `place` is a line or a row, or 0 if unknown. Free it. */
char *describe_cell(const table *source, size_t place, size_t column);

/* Reports a fault there, and returns false. */
bool report_cell(const table *source, size_t place, size_t column, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

static inline size_t dtype_size(bmx_dtype dtype)
{
    return dtype == BMX_UINT8 ? 1 : dtype == BMX_FLOAT32 ? sizeof(float) : sizeof(double);
}

static inline double element_at(const void *values, bmx_dtype dtype, size_t index)
{
    if (dtype == BMX_UINT8)
        return ((const uint8_t *)values)[index];
    return dtype == BMX_FLOAT32 ? ((const float *)values)[index] : ((const double *)values)[index];
}

/* For doubles and floats. */
static inline void set_element_at(void *values, bmx_dtype dtype, size_t index, double value)
{
    if (dtype == BMX_FLOAT64)
        ((double *)values)[index] = value;
    else
        ((float *)values)[index] = (float)value;
}

/* The command keeps a row's errors, if it has any, right after its values. */
static inline void point_at_errors(bmx_rows *rows)
{
    const bool any = rows->error_kind && rows->data;
    rows->errors =
        any ? (const char *)rows->data + rows->n_columns * dtype_size(rows->dtype) : NULL;
    rows->error_stride = rows->stride;
}

/* For the formats. */
void table_add_column(table *source, text_span name, column_kind kind); /* the name may be empty */
void table_add_array_columns(table *source, const bmx_rows *shape);
void table_keep_cell(table *source, text_span cell);
void table_add_array_rows(table *source, const bmx_rows *rows, size_t *n_read);
bool open_text_table(table *source, const input_settings *settings);
bool open_array_table(table *source, bmx_reader_format format, bool zipped,
                      const input_settings *settings);

#endif
