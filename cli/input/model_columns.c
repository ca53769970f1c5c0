#include "input/model_columns.h"

#include <math.h>
#include <string.h>

#include "input/columns.h"
#include "input/table/names.h"
#include "input/text/number.h"
#include "output/model.h"
#include "support/memory.h"
#include "support/message.h"

bool list_model_columns(const bmx_parameters *model, const char *path, const char *option,
                        const char *text, column_set *set)
{
    const table named = {
        .name = path, .n_columns = model->n_columns, .names = column_names_of(model)};
    name_index index = index_names(&named);
    bool *seen = allocate(named.n_columns, sizeof *seen);
    bool ok = add_listed(&index, option, text, set);
    for (size_t i = 0; ok && i < set->count; i++) {
        const size_t column = set->indices[i];
        ok = !seen[column] || fail("%s names %s twice", option, named.names[column]);
        seen[column] = true;
    }
    free(seen);
    name_index_free(&index);
    free_texts(named.names, named.n_columns);
    return ok;
}

static bool read_value(const char *option, const char *name, text_span cell, double *value)
{
    return (read_cell(cell, '.', value) == READ_NUMBER && isfinite(*value)) ||
           fail("%s gives %.200s the value \"%.*s\", which is not a finite number", option, name,
                SPAN_FOR_MESSAGE(cell));
}

/* LOW..HIGH, of which either may be left out. */
static bool read_range(const char *option, const char *name, text_span cell, double *ends)
{
    const char *dots = memmem(cell.text, cell.size, "..", 2);
    if (!dots)
        return fail("%s gives %.200s \"%.*s\", which is not a range such as 0..10", option, name,
                    SPAN_FOR_MESSAGE(cell));
    const text_span low = {cell.text, (size_t)(dots - cell.text)};
    const text_span high = {dots + 2, cell.size - low.size - 2};
    return (!low.size || read_value(option, name, low, ends)) &&
           (!high.size || read_value(option, name, high, ends + 1));
}

/* A name runs to the next equals sign, so it may hold commas, and its value to the next comma. */
bool list_model_values(const bmx_parameters *model, const char *path, const char *option,
                       const char *text, bool ranges, column_set *set, double *values)
{
    for (bool ok = true;; text++) {
        const char *equals = strchr(text, '=');
        if (!equals || equals == text)
            return fail("%s takes COLUMN=%s pairs with commas between them and a decimal point, "
                        "not \"%.200s\"",
                        option, ranges ? "LOW..HIGH" : "VALUE", text);
        char *name = format_text("%.*s", (int)(equals - text), text);
        const text_span cell = {equals + 1, strcspn(equals + 1, ",")};
        const size_t before = set->count;
        double ends[] = {NAN, NAN};
        ok = list_model_columns(model, path, option, name, set) &&
             (ranges ? read_range : read_value)(option, name, cell, ends);
        for (size_t i = before; ok && i < set->count; i++)
            memcpy(values + i * (1 + ranges), ends, (1 + ranges) * sizeof *ends);
        free(name);
        text = cell.text + cell.size;
        if (!ok || !*text)
            return ok;
    }
}
