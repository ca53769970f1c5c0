#include "input/table/settings.h"

option_group input_options(input_settings *settings)
{
    static const option_spec options[] = {
        {"columns", "A,B", 0, OPTION_LIST, offsetof(input_settings, columns),
         "the columns to use: names, numbers from 1, 2..5 or 3.."},
        {"exclude", "A,B", 0, OPTION_LIST, offsetof(input_settings, exclude),
         "columns to leave out"},
        {"missing", "marginalize|drop|error", 0, OPTION_CHOICE, offsetof(input_settings, missing),
         "for rows with missing values (default: marginalize)"},
        {"na-values", "A,B", 0, OPTION_LIST, offsetof(input_settings, na_values),
         "more cells that mean missing, such as -999,ND"},
        {"nulls", "error|keep", 0, OPTION_CHOICE, offsetof(input_settings, nulls),
         "for a far-off code such as -999 in a fit (default: error)"},
        {"separator", "CHAR", 0, OPTION_TEXT, offsetof(input_settings, separator),
         "between cells: a character, tab, space or none"},
        {"decimal", "point|comma", 0, OPTION_TEXT, offsetof(input_settings, decimal),
         "the decimal mark"},
        {"header", "LINE|none", 0, OPTION_TEXT, offsetof(input_settings, header),
         "the number of the line that names the columns"},
        {"skip", "LINES", 0, OPTION_LIST, offsetof(input_settings, skip),
         "lines that are not data, such as 2,7..9,40.."},
        {"quote", "auto|double|none", 0, OPTION_CHOICE, offsetof(input_settings, quote),
         "whether \" encloses cells"},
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
