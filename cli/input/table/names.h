/* Column names, and finding columns by them. */
#ifndef CLI_NAMES_H
#define CLI_NAMES_H

#include <jansson.h>

#include "input/table/table.h"

/* "x1" for column 0. The caller frees it. */
char *stand_in_name(size_t column);

/* The names of the first `count` of these columns, for free_texts(). */
char **copy_names(const table *source, const column_set *set, size_t count);

/* Renames a second "a" to "a_2", with a note. */
void make_names_distinct(table *source);

typedef struct {
    const table *source;
    json_t *exact, *loose; /* maps from names to columns */
} name_index;

name_index index_names(const table *source);
void name_index_free(name_index *index);

/* The column of that name or else the only one whose name differs from it just in letter case,
 * spaces and punctuation. */
bool find_name(const name_index *index, const char *name, size_t *column);

/* A list may pick columns by number, and so pick different ones of different files. This notes the
 * first of the `count` picked that does not have the first file's name for it. */
void note_other_names(const table *source, const column_set *picked, char *const *names,
                      size_t count);

/* Reports that `who`, such as "--keep", wants a column that is not there. */
void report_no_column(const table *source, const char *who, const char *name);

#endif
