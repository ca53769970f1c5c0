#include "input/text/dialect.h"

#include <string.h>

#include "input/text/number.h"
#include "support/memory.h"
#include "support/message.h"

na_values parse_na_values(const char *list)
{
    if (!list)
        return (na_values){0};
    const size_t most = strlen(list) + 1;
    na_values set = {.words = allocate(most + 1, sizeof *set.words),
                     .numbers = allocate(most, sizeof *set.numbers)};
    for (size_t at = 0, size; at < most; at += size + 1) {
        size = strcspn(list + at, ",");
        const text_span item = trimmed((text_span){list + at, size});
        set.words[set.n_words++] = format_text("%.*s", (int)item.size, item.text);
        set.n_numbers += read_cell(item, '.', &set.numbers[set.n_numbers]) == READ_NUMBER;
    }
    return set;
}

bool is_na_value(const na_values *set, text_span cell, char mark)
{
    double value;
    if (set->n_numbers > 0 && read_cell(cell, mark, &value) >= READ_NUMBER)
        for (size_t i = 0; i < set->n_numbers; i++)
            if (value == set->numbers[i])
                return true;
    return set->n_words > 0 && span_is_one_of(trimmed(cell), (const char *const *)set->words);
}

typedef struct {
    const char *word;
    char character;
} spelling;

/* The character that `text` is or spells, or 0. */
static char character_of(const char *text, const spelling *spellings)
{
    for (; spellings->word; spellings++)
        if (strcasecmp(text, spellings->word) == 0)
            return spellings->character;
    if (strlen(text) == 1)
        return *text;
    return '\0';
}

bool parse_dialect(const input_settings *settings, dialect *given)
{
    static const spelling separators[] = {{"tab", '\t'},
                                          {"\\t", '\t'},
                                          {"space", ' '},
                                          {"semicolon", ';'},
                                          {"comma", ','},
                                          {"none", NO_SEPARATOR},
                                          {0}};
    static const spelling marks[] = {{"point", '.'}, {"comma", ','}, {0}};
    given->quote = settings->quote == QUOTE_NONE ? NO_QUOTE : '"';
    for (const char *item = settings->skip; item;
         item = strchr(item, ',') ? strchr(item, ',') + 1 : NULL) {
        given->skipped =
            allocated(reallocarray(given->skipped, given->n_skipped + 1, sizeof *given->skipped));
        size_t *range = given->skipped[given->n_skipped++];
        if (!parse_range(trimmed((text_span){item, strcspn(item, ",")}), range, range + 1))
            return fail("--skip must list line numbers, as in 2,7..9,40.., not \"%s\"",
                        settings->skip);
    }
    if (settings->separator) {
        given->separator = character_of(settings->separator, separators);
        if (strchr("\"\r\n", given->separator)) /* which also finds 0 */
            return fail("--separator must be one character, tab, space or none, not \"%s\"",
                        settings->separator);
    }
    if (settings->decimal) {
        given->decimal = character_of(settings->decimal, marks);
        if (given->decimal != '.' && given->decimal != ',')
            return fail("--decimal must be point or comma, not \"%s\"", settings->decimal);
    }
    size_t last = 0;
    if (settings->header && strcasecmp(settings->header, "none") == 0)
        given->header_line = HEADER_NONE;
    else if (settings->header &&
             !(parse_range(span_of(settings->header), &given->header_line, &last) &&
               last == given->header_line))
        return fail("--header must be a line number, from 1, or none, not \"%s\"",
                    settings->header);
    return true;
}
