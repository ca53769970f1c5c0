#include "input/table/names.h"

#include <ctype.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "support/memory.h"
#include "support/message.h"

char *stand_in_name(size_t column)
{
    return format_text("x%zu", column + 1);
}

char *stored_stand_in(size_t column)
{
    return format_text("x%zu ", column + 1);
}

bool is_stored_stand_in(const char *name)
{
    return *name == 'x' && strcmp(name + 1 + strspn(name + 1, "0123456789"), " ") == 0;
}

char **copy_names(const table *source, const column_set *set, size_t count, bool stored)
{
    char **names = allocate(count, sizeof *names);
    for (size_t i = 0; i < count; i++) {
        const size_t c = set->indices[i];
        names[i] =
            stored && source->unnamed[c] ? stored_stand_in(c) : format_text("%s", source->names[c]);
    }
    return names;
}

bool names_an_identifier(const char *name)
{
    text_span whole = span_of(name);
    strip_suffix(&whole, WORDS("."));
    size_t first = 0, last = whole.size; /* the first word's end, and the last one's start */
    while (isalpha((unsigned char)name[first]))
        first++;
    while (last > 0 && isalpha((unsigned char)name[last - 1]) &&
           !(islower((unsigned char)name[last - 1]) && isupper((unsigned char)name[last])))
        last--;
    const text_span ending = {name + last, whole.size - last};
    return span_is_one_of((text_span){name, first}, WORDS("id")) ||
           (span_is_one_of(ending,
                           WORDS("id", "uid", "identifier", "no", "nr", "number", "objid", "rowid",
                                 "userid", "patientid", "sampleid", "subjectid", "customerid")) &&
            strcmp(ending.text, "NO") != 0) ||
           span_is_one_of(whole, WORDS("#", "index", "idx", "key", "row", "rownames", "Unnamed: 0",
                                       "subject", "serial", "source"));
}

void make_names_distinct(table *source)
{
    json_t *seen = json_object();
    name_list renamed = {0};
    for (size_t c = 0; c < source->n_columns; c++) {
        if (source->unnamed[c])
            continue;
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

/* How the words of some names are all written, as bits; and whether one has three letters. */
enum { CASE_LOWER = 1, CASE_UPPER = 2, CASE_TITLE = 4, CASE_ANY = 7, ALL_SHORT = 8 };

/* A word ends where a capital follows a small letter. Clears the bits of `styles` that it lacks. */
static size_t word_size(const wchar_t *word, unsigned *styles)
{
    size_t n = 0;
    for (; iswalpha((wint_t)word[n]) &&
           !(n > 0 && iswupper((wint_t)word[n]) && iswlower((wint_t)word[n - 1]));
         n++) {
        if (iswupper((wint_t)word[n]))
            *styles &= ~(unsigned)(CASE_LOWER | (n > 0 ? CASE_TITLE : 0));
        if (iswlower((wint_t)word[n]))
            *styles &= ~(unsigned)(CASE_UPPER | (n > 0 ? 0 : CASE_TITLE));
    }
    *styles &= n > 2 ? CASE_ANY : ~0U;
    return n;
}

/* The name in small letters and without gaps between its words. Gaps stay between digits (PM2.5)
 * and between symbols (m s), and signs stay. With `cased`, symbols such as mW keep their case. */
static char *loose_form(const char *name, bool cased, unsigned *styles)
{
    const size_t size = strlen(name) + 1;
    wchar_t *wide = allocate(size, sizeof *wide), gap = 0, last = 0;
    char *form = allocate(size, MB_CUR_MAX), *out = form;
    if (mbstowcs(wide, name + (*name == '\''), size) == (size_t)-1) /* see put_text() */
        memcpy(form, name, size);
    for (size_t i = 0, n, n_before = 0; wide[i] && (out > form || !*form); i += n) {
        const size_t n_letters = word_size(wide + i, styles);
        const bool hyphen =
            wide[i] == L'-' && iswalnum((wint_t)last) && iswalpha((wint_t)wide[i + 1]);
        n = n_letters ? n_letters : 1;
        if (hyphen || wcschr(L" \u00a0\r\n_.()[]", wide[i])) {
            gap = wide[i];
            continue;
        }
        if (gap && iswdigit((wint_t)last) && iswdigit((wint_t)wide[i]))
            out += wctomb(out, gap);
        else if (gap && n_before > 0 && n_before < 3 && n_letters > 0 && n_letters < 3)
            *out++ = '_';
        const bool is_symbol = n < 3 || (n == 3 && towlower((wint_t)wide[i]) == L'm');
        for (size_t j = i; j < i + n; j++)
            out += wctomb(out, cased && is_symbol ? wide[j] : (wchar_t)towlower((wint_t)wide[j]));
        gap = 0;
        last = wide[i + n - 1];
        n_before = n_letters;
    }
    free(wide);
    return form;
}

name_index index_names(const table *source)
{
    const name_index index = {source, json_object(), json_object(), false};
    for (size_t c = 0; c < source->n_columns; c++) {
        json_t *column = json_integer((json_int_t)c);
        const bool unnamed = source->unnamed && source->unnamed[c];
        char *key =
            unnamed ? stored_stand_in(c) : loose_form(source->names[c], false, &(unsigned){0});
        if (!unnamed)
            json_object_set_nocheck(index.loose, key,
                                    json_object_get(index.loose, key) ? json_null() : column);
        json_object_set_new_nocheck(index.exact, unnamed ? key : source->names[c], column);
        free(key);
    }
    return index;
}

void name_index_free(name_index *index)
{
    json_decref(index->exact);
    json_decref(index->loose);
}

size_t find_names(const name_index *index, const char *const *names, size_t count, bool typed,
                  size_t *columns)
{
    unsigned ours = ~0U, theirs = ~0U;
    size_t recased = count; /* the first name whose symbols differ in case */
    for (size_t i = 0; i < count; i++) {
        char *folded = loose_form(names[i], false, &(unsigned){0}),
             *stand_in = format_text("%s ", folded);
        const json_t *found = json_object_get(index->exact, names[i]);
        if (!found && !is_stored_stand_in(names[i]))
            found = json_object_get(index->loose, folded);
        if (!found && typed)
            found = json_object_get(index->exact, stand_in);
        free(folded);
        free(stand_in);
        if (!json_is_integer(found))
            return i;
        columns[i] = (size_t)json_integer_value(found);
        if (strcmp(names[i], index->source->names[columns[i]]) == 0)
            continue;
        char *a = loose_form(names[i], true, &ours),
             *b = loose_form(index->source->names[columns[i]], true, &theirs);
        recased = recased == count && strcmp(a, b) != 0 ? i : recased;
        free(a);
        free(b);
    }
    /* Case says nothing if the names that differ are in one style on each side, as longer words
     * show. */
    return ours & CASE_ANY && theirs & CASE_ANY && (typed || !(ours & ALL_SHORT)) ? count : recased;
}

void report_no_column(const table *source, const char *who, const char *name)
{
    name_list names = {0};
    bool garbled = false;
    for (size_t c = 0; c < source->n_columns; c++) {
        name_list_add(&names, source->names[c]);
        garbled |= !is_utf8(span_of(source->names[c]));
    }
    const bool lists = *who == '-';
    print_message("error", "%s has no column \"%.200s\", which %s names; it has %s%s%s",
                  source->name, name, who, names.text, garbled ? ". Its header " NOT_UTF8 : "",
                  !lists         ? "; --columns can pick them"
                  : *name == '-' ? "; --exclude leaves a column out"
                                 : "");
}

void note_other_names(const table *source, const column_set *picked, char *const *names,
                      size_t count)
{
    name_index index = index_names(source);
    for (size_t c = 0, column; source->has_header && c < count; c++) {
        if (find_names(&index, (const char *const *)names + c, 1, true, &column) &&
            column == picked->indices[c])
            continue;
        note("%s: column %s is taken for the first file's %s", source->name,
             source->names[picked->indices[c]], names[c]);
        break;
    }
    name_index_free(&index);
}
