/* A column that puts rows in groups. A group's name is its cell as written, without spaces at its
 * ends, so 7 and 007 are two groups. */
#ifndef CLI_GROUPS_H
#define CLI_GROUPS_H

#include <jansson.h>

#include "input/input.h"

typedef struct {
    char *name;
    size_t met; /* its number in the order of first appearance */
} group;

/* Starts as all zero. */
typedef struct {
    char *column; /* its name */
    group *groups;
    size_t *of_rows; /* each row's group, as it was met; SIZE_MAX if its cell is empty */
    json_t *index;   /* from names to those numbers */
    size_t n_rows, n_groups, rows_capacity, groups_capacity;
} grouping;

/* Adds the latest block's rows, from its one kept column. */
bool grouping_add(grouping *g, const input *in);

/* Sorts the groups by name, or by value if all are numbers. Moves each one's rows together, in the
 * order that they had, and returns a view of them for each group. The rows must be all those that
 * were added, in memory that may be written. Free the result. */
bmx_rows *grouping_split(grouping *g, const bmx_rows *rows);

void grouping_free(grouping *g);

#endif
