/* Knowing Kaldi's archives, and opening them as tables. */
#ifndef CLI_ARCHIVE_TABLE_H
#define CLI_ARCHIVE_TABLE_H

#include "bellmix/archive.h"
#include "input/table/table.h"

/* The path after a prefix such as "ark:" or "scp,s,cs:", which then sets `*format` unless that is
 * null. */
const char *without_specifier(const char *path, int *format);

/* Whether a file that starts so is an ark file. */
bool starts_as_archive(text_span head);

bool open_archive_table(table *source, bmx_archive_format format, const input_settings *settings);

/* Goes through an scp file, to find before any work whether it points into an output. */
bool check_listed_files(const char *path);

#endif
