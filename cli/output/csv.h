/* CSV on standard output, a cell at a time. */
#ifndef CLI_CSV_H
#define CLI_CSV_H

#include "bellmix/rows.h"

/* Text is quoted as needed, and gets an apostrophe if a spreadsheet would run it as a formula. */
void put_bytes(const char *text, size_t size);
void put_text(const char *text);
void put_formatted(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Numbers get enough digits to read back to the same bits. */
void put_double(double value);
void put_result(const void *results, bmx_dtype dtype, size_t index); /* for rows of that type */
void put_count(size_t value);
void put_missing(void);

void end_row(void);

/* Writes what is buffered, and reports a full disk or a closed pipe. */
bool flush_output(void);

#endif
