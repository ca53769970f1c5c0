/* Column names, and finding columns by them. */
#ifndef CLI_NAMES_H
#define CLI_NAMES_H

#include <jansson.h>

#include "input/table/table.h"

/* "x1" for column 0. The caller frees it. */
char *stand_in_name(size_t column);

/* A model keeps a stand-in as "x1 ". Names in files are trimmed, so none is taken for that. */
char *stored_stand_in(size_t column);
bool is_stored_stand_in(const char *name);

/* The names of the first `count` of these columns, for free_texts(): to print, or to store. */
char **copy_names(const table *source, const column_set *set, size_t count, bool stored);

/* Such as "id", "PatientID" and "sample no.". */
bool names_an_identifier(const char *name);

/* Renames a second "a" to "a_2", with a note. */
void make_names_distinct(table *source);

typedef struct {
    const table *source;
    json_t *exact, *loose; /* maps from names to columns; null finds none */
    bool numbers_only;
} name_index;

name_index index_names(const table *source);
void name_index_free(name_index *index);

/* Finds all of the `count` stored names, and returns the place of the first that is not there, or
 * `count`. A name that has no exact match finds the only column that differs from it just in ways
 * that cannot change the meaning: docs/input-files.md lists them. If the user has `typed` a name,
 * it may also be a stand-in as printed, and "x" finds "X". */
size_t find_names(const name_index *index, const char *const *names, size_t count, bool typed,
                  size_t *columns);

/* A list may pick columns by number, and so pick different ones of different files. This notes the
 * first of the `count` picked that does not have the first file's name for it. */
void note_other_names(const table *source, const column_set *picked, char *const *names,
                      size_t count);

/* Reports that `who`, such as "--keep", wants a column that is not there. */
void report_no_column(const table *source, const char *who, const char *name);

#endif
