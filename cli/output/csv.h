/* CSV on standard output, a cell at a time. */
#ifndef CLI_CSV_H
#define CLI_CSV_H

#include "bellmix/rows.h"

/* Bytes as they are, except that a terminal gets ? for a control character. */
void put_raw(const char *text, size_t size);

/* Text is quoted as needed, and gets an apostrophe if a spreadsheet would run it as a formula. */
void put_bytes(const char *text, size_t size);
void put_text(const char *text);
void put_formatted(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Numbers get enough digits to read back to the same bits. */
void put_double(double value);
void put_result(const void *results, bmx_dtype dtype, size_t index); /* for rows of that type */
void put_count(size_t value);
void put_label(int64_t label); /* a component, or -1 for noise */
void put_missing(void);

void end_row(void);

/* Writes what is buffered, and reports a full disk. A closed pipe gives false without a word. */
bool flush_output(void);

/* After a write that failed: whether that was for a closed pipe, which ends the command quietly. */
bool reader_has_left(void);

/* Flushes, and gives the status of a subcommand that returned `ok`. */
int exit_status(bool ok);

#endif
