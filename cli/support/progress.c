#include "support/progress.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

#include "system/terminal.h"

enum { BAR_WIDTH = 20 };

static const double first_delay = 0.3, delay = 0.1; /* seconds */
static atomic_bool visible; /* any thread may clear the bar, to print a message */

static bool is_due(void)
{
    static double due;
    const double now = steady_seconds();
    if (due == 0)
        due = now + first_delay;
    if (now < due)
        return false;
    due = now + delay;
    return true;
}

void progress_show(double fraction, const char *format, ...)
{
    const int width = is_due() ? terminal_width() : 0;
    if (width == 0)
        return;
    char line[200];
    int used = 0;
    if (fraction >= 0) {
        const int done = fraction < 1 ? (int)(fraction * BAR_WIDTH) : BAR_WIDTH;
        used = snprintf(line, sizeof line, "[%.*s%*s] ", done,
                        "====================", BAR_WIDTH - done, "");
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + used, sizeof line - (size_t)used, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\r%.*s\033[K", width - 1, line);
    visible = true;
}

void progress_clear(void)
{
    if (visible)
        fputs("\r\033[K", stderr);
    visible = false;
}
