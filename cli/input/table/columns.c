#include "input/table/columns.h"

#include <csv.h>
#include <ctype.h>
#include <string.h>

#include "input/table/names.h"
#include "support/memory.h"
#include "support/message.h"

static void add_column(column_set *set, size_t column)
{
    set->indices = grow(set->indices, &set->capacity, set->count + 1, sizeof *set->indices);
    set->indices[set->count++] = column;
}

typedef struct {
    const name_index *index;
    const char *option;
    column_set *set;
    bool ok;
} list_reader;

/* "3", "2..5" or "2-5". */
static bool parse_range(const char *text, size_t *first, size_t *last)
{
    char *end = NULL;
    *first = *last = strtoull(text, &end, 10);
    const size_t gap = strncmp(end, "..", 2) == 0 ? 2 : *end == '-';
    if (gap > 0 && isdigit((unsigned char)end[gap]))
        *last = strtoull(end + gap, &end, 10);
    return isdigit((unsigned char)*text) && !*end;
}

/* A range must match a name exactly, or 3..6 would find a column called 36. */
static bool find_listed(const name_index *index, const char *text, size_t *column)
{
    size_t first, last;
    return find_name(index, text, column) &&
           (!parse_range(text, &first, &last) || strcmp(text, index->source->names[*column]) == 0);
}

static void add_item(void *text, size_t size, void *context)
{
    list_reader *list = context;
    const table *source = list->index->source;
    size_t first, last;
    if (!list->ok || size == 0)
        return;
    if (find_listed(list->index, text, &first)) {
        add_column(list->set, first);
    } else if (parse_range(text, &first, &last) && first >= 1 && first <= last &&
               last <= source->n_columns) {
        for (size_t c = first; c <= last; c++)
            add_column(list->set, c - 1);
    } else {
        report_no_column(source, list->option, text);
        list->ok = false;
    }
}

bool add_listed(const name_index *index, const char *option, const char *text, column_set *set)
{
    size_t column;
    if (!text)
        return true;
    if (find_listed(index, text, &column)) {
        add_column(set, column);
        return true;
    }
    list_reader list = {index, option, set, true};
    struct csv_parser parser;
    csv_init(&parser, CSV_APPEND_NULL);
    if (csv_parse(&parser, text, strlen(text), add_item, NULL, &list) != strlen(text))
        allocated(NULL);
    csv_fini(&parser, add_item, NULL, &list);
    csv_free(&parser);
    return list.ok && (set->count > 0 || fail("%s names no column", option));
}

static void note_left_out(const table *source, const bool *taken, column_kind kind, const char *why)
{
    name_list names = {0};
    for (size_t c = 0; c < source->n_columns; c++)
        if (source->kinds[c] == kind && !taken[c])
            name_list_add(&names, source->names[c]);
    if (names.count > 0)
        note("%s: left out %s: %s", source->name, why, names.text);
}

static void add_numeric(table *source, const column_set *weights, const input_settings *settings)
{
    bool *taken = allocate(source->n_columns, sizeof *taken);
    for (size_t c = 0; settings->keep_groups && c < source->kept.count; c++)
        taken[source->kept.indices[c]] = true;
    if (weights->count > 0)
        taken[weights->indices[0]] = true;
    name_list unobserved = {0};
    for (size_t c = 0; c < source->n_columns; c++) {
        const bool all_missing =
            source->kinds[c] == COLUMN_UNOBSERVED && settings->missing == MISSING_MARGINALIZE;
        if (taken[c] || (source->kinds[c] > COLUMN_COUNTER && !all_missing))
            continue;
        taken[c] = true;
        add_column(&source->used, c);
        if (all_missing)
            name_list_add(&unobserved, source->names[c]);
        if (source->kinds[c] == COLUMN_COUNTER && source->n_columns > 1)
            note("%s: column %s seems to count the rows; --columns can leave it out", source->name,
                 source->names[c]);
    }
    char *empty = source->n_previewed
                      ? format_text("what is empty in the first %zu rows", source->n_previewed)
                      : format_text("what is empty");
    if (unobserved.count > 0)
        note("%s: --columns can leave out %s: %s", source->name, empty, unobserved.text);
    note_left_out(source, taken, COLUMN_INDEX, "the unnamed first column, as an index");
    note_left_out(source, taken, COLUMN_TEXT, "text");
    note_left_out(source, taken, COLUMN_UNOBSERVED, empty);
    note_left_out(source, taken, COLUMN_EMPTY, empty);
    free(empty);
    free(taken);
}

static const char *owner(const input_settings *settings)
{
    return settings->columns_of ? settings->columns_of : "the model";
}

/* Finds all of the model's columns by name or, failing that, none. */
static bool add_named(const name_index *index, const bmx_parameters *model, const char *whose,
                      column_set *used)
{
    for (size_t c = 0, column; c < model->n_columns; c++) {
        if (!find_name(index, model->column_names[c], &column)) {
            if (index->source->has_header)
                report_no_column(index->source, whose, model->column_names[c]);
            used->count = 0;
            return false;
        }
        add_column(used, column);
    }
    return true;
}

static bool choose_features(table *source, const name_index *index, const input_settings *settings,
                            const bmx_parameters *model, const column_set *weights)
{
    if (settings->columns)
        return add_listed(index, "--columns", settings->columns, &source->used);
    const bool by_name = model && model->column_names;
    if (by_name && add_named(index, model, owner(settings), &source->used))
        return true;
    if (by_name && source->has_header)
        return false;
    add_numeric(source, weights, settings);
    if (by_name && source->used.count == model->n_columns)
        note("%s does not name its columns, so they are taken in %s's order", source->name,
             owner(settings));
    return source->used.count > 0 || fail("%s has no rows of numbers", source->name);
}

static bool check_used(const table *source, size_t n_features, const bmx_parameters *model,
                       const char *whose)
{
    bool *seen = allocate(source->n_columns, sizeof *seen), ok = true;
    for (size_t c = 0; ok && c < source->used.count; c++) {
        const size_t column = source->used.indices[c];
        if (seen[column])
            ok = fail("%s: column %s is chosen twice", source->name, source->names[column]);
        else if (source->kinds[column] == COLUMN_KEY)
            ok = fail("%s: the keys are not numbers", source->name);
        seen[column] = true;
    }
    free(seen);
    if (ok && model && n_features != model->n_columns)
        return fail("%s gives %zu column%s, but %s has %zu; pick them with --columns", source->name,
                    n_features, plural(n_features), whose, model->n_columns);
    return ok;
}

static void keep_keys(table *source)
{
    column_set *kept = &source->kept;
    const size_t keys = source->n_columns - 1;
    for (size_t c = 0; c < kept->count; c++)
        if (kept->indices[c] == keys)
            return;
    add_column(kept, keys);
    memmove(kept->indices + 1, kept->indices, (kept->count - 1) * sizeof *kept->indices);
    kept->indices[0] = keys;
}

bool choose_columns(table *source, const input_settings *settings, const bmx_parameters *model)
{
    const bool needs_names =
        settings->weights || settings->keep || settings->columns || (model && model->column_names);
    name_index index = needs_names ? index_names(source) : (name_index){.source = source};
    column_set weights = {0};
    const char *keep = settings->keep_groups ? "--by" : "--keep";
    bool ok = add_listed(&index, "--weights", settings->weights, &weights) &&
              (weights.count <= 1 || fail("--weights takes one column")) &&
              add_listed(&index, keep, settings->keep, &source->kept) &&
              choose_features(source, &index, settings, model, &weights);
    if (ok && source->keyed && settings->keep_keys)
        keep_keys(source);
    if (ok && weights.count > 0)
        add_column(&source->used, weights.indices[0]);
    ok = ok && check_used(source, source->used.count - weights.count, model, owner(settings));
    free(weights.indices);
    name_index_free(&index);
    return ok;
}
