#include "formats/scp_entry.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"

/* Moves `*text` past a whole number that a file offset can hold. */
static bool parse_whole(char **text, size_t *value)
{
    if (**text < '0' || **text > '9')
        return false;
    *value = strtoull(*text, text, 10);
    return *value < PTRDIFF_MAX;
}

/* "first:last", inclusive; ":" or nothing for all. */
static bool parse_range(char **text, bmx_range *range)
{
    if (strchr(":,]", **text)) {
        *text += **text == ':';
        return true;
    }
    size_t last = 0;
    if (!parse_whole(text, &range->begin) || *(*text)++ != ':' || !parse_whole(text, &last))
        return false;
    range->end = last + 1;
    return range->begin <= last;
}

static bool parse_ranges(char *text, bmx_scp_entry *entry)
{
    if (!parse_range(&text, &entry->rows))
        return false;
    if (*text == ',') {
        text++;
        entry->has_columns = true;
        if (!parse_range(&text, &entry->columns))
            return false;
    }
    return strcmp(text, "]") == 0;
}

static bool ends_with(const char *text, char c)
{
    return *text && text[strlen(text) - 1] == c;
}

bmx_status bmx_parse_scp_entry(char *text, bmx_scp_entry *entry)
{
    *entry = (bmx_scp_entry){.path = text, .rows.end = SIZE_MAX, .columns.end = SIZE_MAX};
    char *bracket = ends_with(text, ']') ? strrchr(text, '[') : NULL;
    if (bracket && !parse_ranges(bracket + 1, entry))
        return bmx_fail(BMX_ERR_FORMAT, "%.40s is not a range such as [0:99] or [0:99,0:12]",
                        bracket);
    if (bracket)
        *bracket = '\0';
    if (*text == '|' || ends_with(text, '|'))
        return bmx_fail(BMX_ERR_FORMAT,
                        "the entry is a shell command, which bellmix never runs; write the "
                        "features to an archive first, as copy-feats does");

    char *colon = strrchr(text, ':');
    if (colon && colon[1] && colon[1 + strspn(colon + 1, "0123456789")] == '\0') {
        char *digits = colon + 1;
        if (!parse_whole(&digits, &entry->offset))
            return bmx_fail(BMX_ERR_FORMAT, "the offset %.40s is too large", colon + 1);
        *colon = '\0';
    }
    if (!*text || strcmp(text, "-") == 0)
        return bmx_fail(BMX_ERR_FORMAT, "no file is named after the key");
    return BMX_OK;
}
