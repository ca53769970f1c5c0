/* Lines as records of cells: the command's one CSV tokeniser. */
#ifndef CLI_RECORDS_H
#define CLI_RECORDS_H

#include "input/text/dialect.h"
#include "input/text/lines.h"

typedef struct {
    size_t line; /* where it starts; 0 after the last record */
    line_position start, end;
    text_span text;
    text_span *cells; /* in the text, without the blanks or quotation marks around them */
    size_t width, capacity;
    size_t filled;     /* the width without the empty cells at the end */
    const char *fault; /* why it could not be split, or null */
    char quote;
    bool empty;   /* a blank line, or bare separators */
    bool apart;   /* the record before was empty */
    bool marked;  /* it starts with #, // or %, as a comment may */
    bool comment; /* and a space follows one of the first two */
} record;

/* Moves a record, which starts as all zero, to the next that is not a ruled line or one of --skip.
 * Its text lasts until the next call. Free its cells afterwards. */
bool next_record(lines *text, const dialect *form, record *row);

/* Splits row->text, which LINE_PADDING bytes must follow. A quoted cell may go on into the lines
 * of `more`, unless that is null. */
bool split_record(record *row, char separator, lines *more);

/* A cell as it is written, with any quotation marks. */
text_span raw_cell(const record *row, size_t column);

/* A copy of a cell, in which doubled quotation marks are single. Free its text. */
text_span copy_cell(const record *row, size_t column);

#endif
