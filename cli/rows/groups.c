#include "rows/groups.h"

#include <math.h>
#include <string.h>

#include "input/text/dialect.h"
#include "input/text/number.h"
#include "support/memory.h"
#include "support/message.h"

/* SIZE_MAX if the name is new. */
static size_t find_group(const grouping *g, const char *name)
{
    const json_t *known = json_object_get(g->index, name);
    return known ? (size_t)json_integer_value(known) : SIZE_MAX;
}

static size_t add_group(grouping *g, const char *name)
{
    g->groups = grow(g->groups, &g->groups_capacity, g->n_groups + 1, sizeof *g->groups);
    g->groups[g->n_groups] = (group){format_text("%s", name), g->n_groups};
    json_object_set_new_nocheck(g->index, name, json_integer((json_int_t)g->n_groups));
    return g->n_groups++;
}

/* A row that is dropped still names its group, so that one with no row left is reported. */
static bool add_row(grouping *g, const input *in, size_t row, char **name, size_t *capacity)
{
    const table *source = in->table;
    const size_t place = source->places[row], column = source->kept.indices[0];
    const text_span cell = trimmed(table_kept_cell(source, row));
    const bool named =
        cell.size > 0 && !is_na_value(&source->missing, cell, source->decimal == ',' ? ',' : '.');
    if (!named && in->missing == MISSING_ERROR)
        return report_cell(source, place, column,
                           "the group is missing; --missing drop passes over such rows");
    size_t number = SIZE_MAX;
    if (named) {
        *name = memcpy(grow(*name, capacity, cell.size + 1, 1), cell.text, cell.size);
        (*name)[cell.size] = '\0';
        number = find_group(g, *name);
        if (strlen(*name) < cell.size || (number == SIZE_MAX && !is_utf8(cell)))
            return report_cell(source, place, column, "the group's name " NOT_UTF8);
        number = number == SIZE_MAX ? add_group(g, *name) : number;
    }
    if (in->complete[row])
        g->of_rows[g->n_rows++] = number;
    return true;
}

bool grouping_add(grouping *g, const input *in)
{
    const table *source = in->table;
    if (source->kept.count != 1)
        return fail("--by takes one column");
    if (!g->index) {
        g->index = json_object();
        g->column = format_text("%s", source->names[source->kept.indices[0]]);
    }
    g->of_rows = grow(g->of_rows, &g->rows_capacity, g->n_rows + source->n_rows, sizeof(size_t));
    OWNED char *name = NULL;
    size_t capacity = 0;
    for (size_t i = 0; i < source->n_rows; i++)
        if (!add_row(g, in, i, &name, &capacity))
            return false;
    return true;
}

/* NaN unless the name is a number. */
static double value_of(const char *name)
{
    double value = NAN;
    return read_cell(span_of(name), '.', &value) == READ_NUMBER ? value : NAN;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const group *)a)->name, ((const group *)b)->name);
}

static int compare_values(const void *a, const void *b)
{
    const double x = value_of(((const group *)a)->name), y = value_of(((const group *)b)->name);
    return x == y ? compare_names(a, b) : (x > y) - (x < y);
}

static void sort_groups(grouping *g)
{
    bool numeric = true;
    for (size_t j = 0; numeric && j < g->n_groups; j++)
        numeric = !isnan(value_of(g->groups[j].name));
    if (g->n_groups > 1)
        qsort(g->groups, g->n_groups, sizeof *g->groups, numeric ? compare_values : compare_names);
}

static void swap_items(void *items, size_t size, size_t i, size_t j)
{
    for (char *a = (char *)items + i * size, *b = (char *)items + j * size; size-- > 0; a++, b++) {
        const char kept = *a;
        *a = *b;
        *b = kept;
    }
}

/* Moves row i to `places[i]`, with no second copy of the rows. Spoils the places. */
static void permute_rows(const bmx_rows *rows, size_t *places)
{
    for (size_t i = 0; i < rows->n_rows; i++) {
        for (size_t j; (j = places[i]) != i;) {
            swap_items((void *)rows->data, rows->stride * dtype_size(rows->dtype), i, j);
            if (rows->weights)
                swap_items((void *)rows->weights, sizeof *rows->weights, i, j);
            swap_items(places, sizeof *places, i, j);
        }
    }
}

bmx_rows *grouping_split(grouping *g, const bmx_rows *rows)
{
    sort_groups(g);
    const size_t m = g->n_groups, row_size = rows->stride * dtype_size(rows->dtype);
    /* By a group's number as met, with the rows of no group last: its size, then its next place. */
    OWNED size_t *next = allocate(m + 1, sizeof *next);
    for (size_t i = 0; i < g->n_rows; i++)
        next[g->of_rows[i] < m ? g->of_rows[i] : m]++;
    if (next[m] > 0)
        note("left out %zu row%s whose %s is empty", next[m], plural(next[m]), g->column);
    bmx_rows *sets = allocate(m, sizeof *sets);
    size_t first = 0;
    for (size_t j = 0; j < m; first += sets[j++].n_rows) {
        sets[j] = *rows;
        sets[j].n_rows = next[g->groups[j].met];
        sets[j].data = (const char *)rows->data + first * row_size;
        sets[j].weights = rows->weights ? rows->weights + first : NULL;
        point_at_errors(sets + j);
        next[g->groups[j].met] = first;
    }
    next[m] = first;
    for (size_t i = 0; i < g->n_rows; i++)
        g->of_rows[i] = next[g->of_rows[i] < m ? g->of_rows[i] : m]++;
    permute_rows(rows, g->of_rows);
    return sets;
}

void grouping_free(grouping *g)
{
    for (size_t j = 0; j < g->n_groups; j++)
        free(g->groups[j].name);
    free(g->groups);
    free(g->of_rows);
    free(g->column);
    json_decref(g->index);
}
