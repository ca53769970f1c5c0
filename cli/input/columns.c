#include "input/columns.h"

#include <string.h>

#include "input/text/records.h"
#include "support/memory.h"
#include "support/message.h"

static void add_column(column_set *set, size_t column)
{
    set->indices = grow(set->indices, &set->capacity, set->count + 1, sizeof *set->indices);
    set->indices[set->count++] = column;
}

/* A name comes before a number, but a range must match one exactly. */
static bool add_item(const name_index *index, const char *item, column_set *set)
{
    const table *source = index->source;
    size_t first, last, column;
    const bool is_range = parse_range(span_of(item), &first, &last);
    if (find_names(index, &item, 1, true, &column) &&
        (!is_range || strcmp(item, source->names[column]) == 0)) {
        add_column(set, column);
        return true;
    }
    if (!is_range)
        return false;
    last = last == SIZE_MAX ? source->n_columns - source->keyed : last;
    for (size_t c = first; c <= last && last <= source->n_columns; c++)
        add_column(set, c - 1);
    return first <= last && last <= source->n_columns;
}

bool add_listed(const name_index *index, const char *option, const char *text, column_set *set)
{
    if (!text || add_item(index, text, set))
        return true;
    char *padded = format_text("%s%*s", text, LINE_PADDING, "");
    record list = {.text = {padded, strlen(text)}, .quote = '"'};
    bool ok =
        split_record(&list, ',', NULL) &&
        (list.filled > 0 || fail("%s: %s", option, list.fault ? list.fault : "no column is named"));
    for (size_t i = 0; ok && i < list.filled; i++) {
        char *item = (char *)copy_cell(&list, i).text;
        ok = !*item || add_item(index, item, set);
        if (!ok && index->numbers_only)
            print_message(
                "error",
                "%s: only some of the files have a header, so %s needs numbers, not \"%s\"",
                index->source->name, option, item);
        else if (!ok)
            report_no_column(index->source, option, item);
        free(item);
    }
    free(list.cells);
    free(padded);
    return ok;
}

static void note_left_out(const table *source, const bool *taken)
{
    char empty[64] = "what is empty";
    if (source->n_previewed)
        snprintf(empty, sizeof empty, "what is empty in the first %zu rows", source->n_previewed);
    const char *const reasons[] = {NULL,
                                   "a row counter",
                                   "an identifier",
                                   "the unnamed first column, as an index",
                                   "a nominal attribute",
                                   "text",
                                   empty};
    name_list lists[COLUMN_EMPTY] = {0};
    for (size_t c = 0; c < source->n_columns; c++)
        if (!taken[c] && source->kinds[c] != COLUMN_KEY)
            name_list_add(&lists[source->kinds[c] - (source->kinds[c] == COLUMN_EMPTY)],
                          source->names[c]);
    char text[sizeof lists + 400] = "", *end = text;
    for (int kind = COLUMN_COUNTER; kind < COLUMN_EMPTY; kind++)
        if (lists[kind].count > 0)
            end += sprintf(end, "%s: %s; ", reasons[kind], lists[kind].text);
    if (end > text)
        note("%s: left out %ssee --columns", source->name, text);
}

/* Adds the measurements among the columns not yet `taken`. Counters and identifiers join them only
 * if there are no others, or if a model with no names has `wanted` just so many. */
static void add_measurements(table *source, bool *taken, const input_settings *settings,
                             size_t wanted)
{
    /* Values may begin after the preview, or in a later file. */
    const bool may_begin = settings->missing == MISSING_MARGINALIZE &&
                           (source->n_previewed > 0 || settings->has_later_files || wanted > 0);
    size_t counts[COLUMN_KEY + 1] = {0};
    for (size_t c = 0; c < source->n_columns; c++)
        counts[source->kinds[c]] += !taken[c];
    const size_t plain = counts[COLUMN_NUMBERS] + (may_begin ? counts[COLUMN_UNOBSERVED] : 0);
    const bool all = counts[COLUMN_NUMBERS] == 0 ||
                     plain + counts[COLUMN_COUNTER] + counts[COLUMN_IDENTIFIER] == wanted;
    for (size_t c = 0; c < source->n_columns; c++) {
        const column_kind kind = source->kinds[c];
        if (!taken[c] && (kind <= (all ? COLUMN_IDENTIFIER : COLUMN_NUMBERS) ||
                          (kind == COLUMN_UNOBSERVED && may_begin &&
                           (!wanted || counts[COLUMN_NUMBERS] != wanted)))) {
            add_column(&source->used, c);
            taken[c] = true;
        }
    }
    note_left_out(source, taken);
}

static const char *owner(const input_settings *settings)
{
    return settings->columns_of ? settings->columns_of : "the model";
}

/* Whether the header is just the model's stand-ins, as `sample` prints them. */
static bool spells_stand_ins(const table *source, const bmx_parameters *model)
{
    bool same = source->n_columns >= model->n_columns;
    for (size_t c = 0; same && c < source->n_columns; c++)
        same = c >= model->n_columns ? source->kinds[c] != COLUMN_NUMBERS ||
                                           strcmp(source->names[c], "component") == 0
                                     : is_stored_stand_in(model->column_names[c]) &&
                                           span_is_one_of(trimmed(span_of(model->column_names[c])),
                                                          WORDS(source->names[c]));
    return same;
}

static bool add_named(table *source, const name_index *index, const bmx_parameters *model,
                      const char *whose)
{
    const size_t d = model->n_columns;
    for (size_t c = 0; c < d; c++)
        add_column(&source->used, c);
    const size_t absent =
        source->has_header && spells_stand_ins(source, model)
            ? d
            : find_names(index, model->column_names, d, false, source->used.indices);
    source->used.count = absent == d ? d : 0;
    if (absent == d || !source->has_header)
        return true;
    if (is_stored_stand_in(model->column_names[absent]))
        return fail("%s names its columns, but %s only numbers them; pick them with --columns",
                    source->name, whose);
    report_no_column(source, whose, model->column_names[absent]);
    return false;
}

/* For a file with no header. A model's "x2,x1" could be real names, or the places of its columns.
 */
static bool check_order(const table *source, const name_index *index, const bmx_parameters *model,
                        const char *whose)
{
    const size_t d = model->n_columns;
    size_t *places = allocate(d, sizeof *places);
    const bool differs = find_names(index, model->column_names, d, true, places) == d &&
                         memcmp(places, source->used.indices, d * sizeof *places) != 0;
    free(places);
    if (differs)
        return fail("%s does not name its columns, and %s's names could be places; pick them with "
                    "--columns",
                    source->name, whose);
    note("%s does not name its columns, so they are taken in %s's order", source->name, whose);
    return true;
}

static bool choose_features(table *source, const name_index *index, const name_index *listed,
                            const input_settings *settings, const bmx_parameters *model,
                            const column_set *extras)
{
    const bool by_name = model && model->column_names && !settings->columns;
    if (by_name && !add_named(source, index, model, owner(settings)))
        return false;
    if (source->used.count > 0)
        return true;
    column_set excluded = {0}, *used = &source->used;
    bool *taken = allocate(source->n_columns, sizeof *taken);
    bool ok = add_listed(listed, "--exclude", settings->exclude, &excluded) &&
              add_listed(listed, "--columns", settings->columns, used);
    for (size_t c = 0; c < excluded.count; c++)
        taken[excluded.indices[c]] = true;
    const size_t n_listed = used->count;
    used->count = 0;
    for (size_t c = 0; c < n_listed; c++)
        if (!taken[used->indices[c]])
            add_column(used, used->indices[c]);
    for (size_t c = 0; settings->group_option && c < source->kept.count; c++)
        taken[source->kept.indices[c]] = true;
    for (size_t c = 0; c < extras->count; c++)
        taken[extras->indices[c]] = true;
    if (ok && !settings->columns)
        add_measurements(source, taken, settings, model && !by_name ? model->n_columns : 0);
    if (ok && by_name && used->count == model->n_columns)
        ok = check_order(source, index, model, owner(settings));
    free(excluded.indices);
    free(taken);
    return ok && (used->count > 0 || fail("%s has no rows of numbers%s", source->name,
                                          settings->exclude ? " outside --exclude" : ""));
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

static bool check_errors(const table *source, const input_settings *settings, size_t d)
{
    const size_t wanted = settings->errors ? d : settings->error_covariances ? d * (d + 1) / 2 : 0;
    if (settings->errors && settings->error_covariances)
        return fail("give --errors or --error-covariances, not both");
    return source->n_errors == wanted ||
           fail("%s: %zu modelled column%s need%s %zu in %s, not %zu; see --columns", source->name,
                d, plural(d), d == 1 ? "s" : "", wanted,
                settings->errors ? "--errors" : "--error-covariances", source->n_errors);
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
    const bool needs_names = settings->weights || settings->keep || settings->columns ||
                             settings->exclude || settings->errors || settings->error_covariances ||
                             (model && model->column_names);
    name_index index = needs_names ? index_names(source) : (name_index){.source = source};
    /* Real names and stand-ins do not mix: unless the files agree on a header, only numbers do. */
    const bool mixed =
        settings->first_has_header && *settings->first_has_header != source->has_header;
    const name_index listed = mixed ? (name_index){.source = source, .numbers_only = true} : index;
    column_set extras = {0};
    const char *keep = settings->group_option ? settings->group_option : "--keep";
    bool ok = add_listed(&listed, "--errors", settings->errors, &extras) &&
              add_listed(&listed, "--error-covariances", settings->error_covariances, &extras);
    source->n_errors = extras.count;
    ok = ok && add_listed(&listed, "--weights", settings->weights, &extras) &&
         (extras.count <= source->n_errors + 1 || fail("--weights takes one column")) &&
         add_listed(&listed, keep, settings->keep, &source->kept) &&
         choose_features(source, &index, &listed, settings, model, &extras);
    if (ok && source->keyed && settings->keep_keys)
        keep_keys(source);
    const size_t d = source->used.count;
    for (size_t c = 0; ok && c < extras.count; c++)
        add_column(&source->used, extras.indices[c]);
    ok = ok && check_used(source, d, model, owner(settings)) && check_errors(source, settings, d);
    free(extras.indices);
    name_index_free(&index);
    return ok;
}
