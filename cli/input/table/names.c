#include "input/table/names.h"

#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "support/memory.h"
#include "support/message.h"

char *stand_in_name(size_t column)
{
    return format_text("x%zu", column + 1);
}

char **copy_names(const table *source, const column_set *set, size_t count)
{
    char **names = allocate(count, sizeof *names);
    for (size_t c = 0; c < count; c++)
        names[c] = format_text("%s", source->names[set->indices[c]]);
    return names;
}

void make_names_distinct(table *source)
{
    json_t *seen = json_object();
    name_list renamed = {0};
    for (size_t c = 0; c < source->n_columns; c++) {
        for (json_t *count; (count = json_object_get(seen, source->names[c]));) {
            json_integer_set(count, json_integer_value(count) + 1);
            char *name = format_text("%s_%lld", source->names[c], json_integer_value(count));
            free(source->names[c]);
            source->names[c] = name;
            name_list_add(&renamed, name);
        }
        json_object_set_new_nocheck(seen, source->names[c], json_integer(1));
    }
    json_decref(seen);
    if (renamed.count > 0)
        note("%s repeats column names; the later ones are called %s", source->name, renamed.text);
}

static char *loose_form(const char *name)
{
    char *form = allocate(strlen(name) + 1, MB_CUR_MAX), *out = form;
    wchar_t c;
    for (int size; (size = mbtowc(&c, name, MB_CUR_MAX)) > 0; name += size)
        if (!wcschr(L" \u00a0\n_-.'()[]", c))
            out += wctomb(out, (wchar_t)towlower((wint_t)c));
    memcpy(out, name, strlen(name) + 1); /* whatever is not UTF-8 */
    return form;
}

name_index index_names(const table *source)
{
    const name_index index = {source, json_object(), json_object()};
    for (size_t c = 0; c < source->n_columns; c++) {
        json_t *column = json_integer((json_int_t)c);
        char *loose = loose_form(source->names[c]);
        json_object_set_nocheck(index.loose, loose,
                                json_object_get(index.loose, loose) ? json_null() : column);
        json_object_set_new_nocheck(index.exact, source->names[c], column);
        free(loose);
    }
    return index;
}

void name_index_free(name_index *index)
{
    json_decref(index->exact);
    json_decref(index->loose);
}

bool find_name(const name_index *index, const char *name, size_t *column)
{
    const json_t *found = json_object_get(index->exact, name);
    if (!found) {
        char *loose = loose_form(name);
        found = json_object_get(index->loose, loose);
        free(loose);
    }
    *column = (size_t)json_integer_value(found);
    return json_is_integer(found);
}

void report_no_column(const table *source, const char *who, const char *name)
{
    name_list names = {0};
    bool garbled = false;
    for (size_t c = 0; c < source->n_columns; c++) {
        name_list_add(&names, source->names[c]);
        garbled |= !is_utf8(span_of(source->names[c]));
    }
    print_message("error", "%s has no column \"%.200s\", which %s names; it has %s%s", source->name,
                  name, who, names.text, garbled ? ". Its header " NOT_UTF8 : "");
}

void note_other_names(const table *source, const column_set *picked, char *const *names,
                      size_t count)
{
    name_index index = index_names(source);
    for (size_t c = 0, column; source->has_header && c < count; c++) {
        if (find_name(&index, names[c], &column) && column == picked->indices[c])
            continue;
        note("%s: column %s is taken for the first file's %s", source->name,
             source->names[picked->indices[c]], names[c]);
        break;
    }
    name_index_free(&index);
}
