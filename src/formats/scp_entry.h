/* What follows the key on a line of a Kaldi scp file. */
#ifndef BMX_SCP_ENTRY_H
#define BMX_SCP_ENTRY_H

#include "bellmix/status.h"

/* Rows or columns from `begin` to before `end`, which is SIZE_MAX for all of them. */
typedef struct {
    size_t begin, end;
} bmx_range;

typedef struct {
    const char *path;
    size_t offset;
    bmx_range rows, columns;
    bool has_columns; /* without them, the first range picks a vector's elements */
} bmx_scp_entry;

/* Parses "path", "path:offset" and either with "[rows]" or "[rows,columns]". `text` has no white
 * space at its ends; it is cut down to the path. */
bmx_status bmx_parse_scp_entry(char *text, bmx_scp_entry *entry);

#endif
