/* The first records of a text file under one separator, kept to work out how it is laid out. */
#ifndef CLI_PREVIEW_H
#define CLI_PREVIEW_H

#include "input/text/records.h"

typedef enum {
    CELL_EMPTY,
    CELL_MISSING, /* NA and the like */
    CELL_WORD,
    /* The rest are numbers. */
    CELL_WHOLE,        /* the same under either decimal mark */
    CELL_POINT,        /* a number only if the mark is a point */
    CELL_COMMA,        /* only if it is a comma */
    CELL_UNSURE_POINT, /* such as 1.234, which is two different numbers */
    CELL_UNSURE_COMMA, /* such as 1,234 */
    N_CELL_KINDS
} cell_kind;

cell_kind kind_of(text_span cell);

typedef struct {
    record record;    /* with its own copy of the text */
    cell_kind *kinds; /* of its cells */
    size_t n_numbers;
} preview_row;

typedef struct {
    char separator;
    preview_row *rows;
    size_t count;
    bool whole_file;
    size_t width;  /* the commonest among the rows */
    size_t filled; /* the most that a row of that width fills */
} preview;

/* Reads on from text->at, and leaves that as it was. Free the preview whether or not this succeeds.
 */
bool preview_read(preview *view, lines *text, const dialect *form);
void preview_free(preview *view);

/* Whether it has the table's width, and is no comment. */
bool is_table_row(const preview *view, const preview_row *row);

/* How many cells of each kind a column has in the table rows from `first` on. */
typedef struct {
    size_t of[N_CELL_KINDS];
    size_t numbers;
} cell_counts;

cell_counts count_column(const preview *view, size_t first, size_t column);

/* Whether the column has numbers, and no more words than numbers. */
bool is_numeric(cell_counts counts);

/* How many numbers the column has from row `first` on, if they go 0, 1, ... or 1, 2, ...; or 0. */
size_t counts_the_rows(const preview *view, size_t first, size_t column);

/* A cell's value if it is CELL_WHOLE, otherwise NaN. */
double whole_value(const preview_row *row, size_t column);

#endif
