/* The first records of a text file under one separator, kept to work out how it is laid out. */
#ifndef CLI_PREVIEW_H
#define CLI_PREVIEW_H

#include "input/text/dialect.h"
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

typedef struct {
    record record;
    cell_kind *kinds; /* of its cells */
    size_t n_numbers;
    char *text; /* what its cells point into */
} preview_row;

typedef struct {
    char separator;
    preview_row *rows;
    size_t count;
    bool whole_file;
    size_t width;  /* the commonest among the rows */
    size_t filled; /* the most that a row of that width fills */
} preview;

/* Reads from line `first` on. Free the preview whether or not this succeeds. */
bool preview_read(preview *view, lines *text, size_t first, char separator,
                  const na_values *missing);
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

/* Whether the column goes 0, 1, 2, ... or 1, 2, 3, ... from row `first` on. */
bool counts_the_rows(const preview *view, size_t first, size_t column);

/* A cell's value if it is CELL_WHOLE, otherwise NaN. */
double whole_value(const preview_row *row, size_t column);

#endif
