#include "input/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "support/message.h"

option_group input_options(input_settings *settings)
{
    static const option_spec options[] = {
        {"columns", "A,B", 0, OPTION_LIST, offsetof(input_settings, columns),
         "the columns to use: names, numbers from 1, or 2..5"},
        {"missing", "marginalize|drop|error", 0, OPTION_CHOICE, offsetof(input_settings, missing),
         "for a row with a hole (default: marginalize)"},
        {"na-values", "A,B", 0, OPTION_LIST, offsetof(input_settings, na_values),
         "more cells that mean missing, such as -999,ND"},
        {"separator", "CHAR", 0, OPTION_TEXT, offsetof(input_settings, separator),
         "between cells: a character, tab, space or none"},
        {"decimal", "point|comma", 0, OPTION_TEXT, offsetof(input_settings, decimal),
         "the decimal mark"},
        {"header", "LINE|none", 0, OPTION_TEXT, offsetof(input_settings, header),
         "the number of the line that names the columns"},
        {"totals", "auto|skip|keep", 0, OPTION_CHOICE, offsetof(input_settings, totals),
         "for rows that sum up those above"},
        {"encoding", "NAME", 0, OPTION_TEXT, offsetof(input_settings, encoding),
         "such as windows-1252 or utf-16 (default: utf-8)"},
        {"array", "NAME", 0, OPTION_TEXT, offsetof(input_settings, array),
         "which array of an .npz file"},
        {"format", "auto|fvecs|bvecs|ivecs|ark|scp", 0, OPTION_CHOICE,
         offsetof(input_settings, format), "for a file whose name does not say"},
        {"memory", "SIZE", 0, OPTION_SIZE, offsetof(input_settings, memory),
         "such as 500M or 8G (default: half of what is free)"},
        {0},
    };
    return (option_group){"Reading DATA", options, settings};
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
    *given = (dialect){.missing = stand_ins_from(settings->na_values)};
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
    if (settings->header && strcasecmp(settings->header, "none") == 0) {
        given->header_line = HEADER_NONE;
    } else if (settings->header) {
        char *end = NULL;
        given->header_line = strtoull(settings->header, &end, 10);
        if (!isdigit((unsigned char)*settings->header) || *end || given->header_line == 0)
            return fail("--header must be a line number, from 1, or none, not \"%s\"",
                        settings->header);
    }
    return true;
}
