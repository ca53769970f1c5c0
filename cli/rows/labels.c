#include "rows/labels.h"

#include <math.h>
#include <string.h>

#include "input/text/dialect.h"
#include "input/text/number.h"
#include "support/memory.h"
#include "support/message.h"

/* Null if the class is unknown. A number's name is its value, so that 1 and 1.0 are one class. */
static char *name_of(const labelling *l, const table *source, text_span cell)
{
    const char mark = source->decimal == ',' ? ',' : '.';
    double value = NAN;
    cell = trimmed(cell);
    const reading kind = read_cell(cell, mark, &value);
    const bool unknown =
        kind == READ_MISSING ||
        (kind == READ_NUMBER && ((value == -1 && !l->for_picture) || isnan(value))) ||
        is_na_value(&source->missing, cell, mark);
    return unknown               ? NULL
           : kind == READ_NUMBER ? format_text("%.15g", value + 0)
                                 : format_text("%.*s", (int)cell.size, cell.text);
}

static size_t find_class(const labelling *l, const char *name)
{
    size_t j = 0;
    while (j < l->n_classes && strcmp(l->names[j], name) != 0)
        j++;
    return j;
}

bool labelling_add(labelling *l, const input *in, size_t most)
{
    const table *source = in->table;
    if (source->kept.count != 1)
        return fail("the labels must be one column");
    l->labels = grow(l->labels, &l->rows_capacity, l->n_rows + source->n_rows, sizeof *l->labels);
    for (size_t i = 0; i < source->n_rows; i++) {
        if (!in->complete[i])
            continue;
        OWNED char *name = name_of(l, source, table_kept_cell(source, i));
        if (name && !is_utf8(span_of(name)))
            return report_cell(source, source->places[i], source->kept.indices[0],
                               "the label " NOT_UTF8);
        const size_t j = name ? find_class(l, name) : 0;
        if (name && j == most)
            return report_cell(source, source->places[i], source->kept.indices[0],
                               "\"%.60s\" makes %zu classes, but %s %zu", name, most + 1,
                               l->for_picture ? "a picture holds" : "-k is", most);
        if (name && j == l->n_classes) {
            l->names = grow(l->names, &l->classes_capacity, j + 1, sizeof *l->names);
            l->names[l->n_classes++] = format_text("%s", name);
        }
        l->labels[l->n_rows++] = name ? (int64_t)j : -1;
    }
    return true;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static int compare_values(const void *a, const void *b)
{
    const double x = strtod(*(char *const *)a, NULL), y = strtod(*(char *const *)b, NULL);
    return (x > y) - (x < y);
}

void labelling_sort(labelling *l, int64_t *labels, size_t count)
{
    if (l->n_classes == 0)
        return;
    OWNED char **as_met = allocate(l->n_classes, sizeof *as_met);
    OWNED size_t *numbers = allocate(l->n_classes, sizeof *numbers);
    bool numeric = true;
    for (size_t j = 0; j < l->n_classes; j++) {
        as_met[j] = l->names[j];
        numeric &= is_number(span_of(l->names[j]));
    }
    qsort(l->names, l->n_classes, sizeof *l->names, numeric ? compare_values : compare_texts);
    for (size_t j = 0; j < l->n_classes; j++)
        numbers[j] = find_class(l, as_met[j]);
    for (size_t i = 0; i < count; i++)
        labels[i] = labels[i] < 0 ? -1 : (int64_t)numbers[labels[i]];
}

void labelling_finish(labelling *l)
{
    if (l->n_classes == 0)
        return;
    labelling_sort(l, l->labels, l->n_rows);
    name_list classes = {0};
    for (size_t j = 0; j < l->n_classes; j++)
        name_list_add(&classes, l->names[j]);
    size_t n_known = 0;
    for (size_t i = 0; i < l->n_rows; i++)
        n_known += l->labels[i] >= 0;
    note("%zu of %zu rows have labels; from 0, the components are %s", n_known, l->n_rows,
         classes.text);
}

void labelling_free(labelling *l)
{
    free(l->labels);
    free_texts(l->names, l->n_classes);
}
