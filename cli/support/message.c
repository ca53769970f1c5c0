#include "support/message.h"

#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "support/progress.h"
#include "system/interrupt.h"

enum { MAX_NAMES = 8 };

static atomic_bool has_failed;

bool error_was_reported(void)
{
    return has_failed;
}

size_t printable_size(const char *text, size_t size)
{
    size_t at = 0;
    for (wchar_t c; at < size;) {
        const size_t step = mbrtowc(&c, text + at, size - at, &(mbstate_t){0});
        if (step > MB_LEN_MAX || iswcntrl((wint_t)c))
            break;
        at += step;
    }
    return at;
}

void print_message(const char *label, const char *format, ...)
{
    if (label && interrupted()) /* whatever failed, failed because of that */
        return;
    if (label && strcmp(label, "error") == 0)
        has_failed = true;
    else if (label && has_failed) /* an error stays the last word */
        return;
    char text[8192] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *c = text, *end = strchr(text, '\0');
         (c += printable_size(c, (size_t)(end - c))) < end;)
        *c = '?';
    progress_clear();
    fprintf(stderr, "bellmix: %s: %s\n", label ? label : "note", text);
}

bool succeeded(bmx_status status, const char *subject)
{
    return status == BMX_OK ||
           fail("%s%s%s", subject ? subject : "", subject ? ": " : "", bmx_last_error());
}

const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

void name_list_add(name_list *list, const char *name)
{
    char *end = list->text + list->shown_size;
    const size_t room = sizeof list->text - list->shown_size;
    const bool fits =
        list->count < MAX_NAMES && strlen(name) + sizeof " and 1048576 more" + 2 < room;
    if (list->count++ == list->n_shown && (fits || list->n_shown == 0)) {
        list->shown_size +=
            (size_t)snprintf(end, room, "%s%.300s", list->n_shown ? ", " : "", name);
        list->n_shown++;
    } else {
        snprintf(end, room, " and %zu more", list->count - list->n_shown);
    }
}

void name_list_add_number(name_list *list, size_t number)
{
    char text[24];
    snprintf(text, sizeof text, "%zu", number);
    name_list_add(list, text);
}
