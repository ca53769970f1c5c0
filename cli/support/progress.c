#include "support/progress.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { BAR_WIDTH = 20, DEFAULT_WIDTH = 80 };

static const double first_delay = 0.3, delay = 0.1; /* seconds */
static atomic_bool visible; /* any thread may clear the bar, to print a message */

static bool is_due(void)
{
    static double due;
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    const double now = (double)clock.tv_sec + 1e-9 * (double)clock.tv_nsec;
    if (due == 0)
        due = now + first_delay;
    if (now < due)
        return false;
    due = now + delay;
    return true;
}

void progress_show(double fraction, const char *format, ...)
{
    struct winsize terminal;
    if (!is_due() || ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) != 0)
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
    fprintf(stderr, "\r%.*s\033[K", (terminal.ws_col ? terminal.ws_col : DEFAULT_WIDTH) - 1, line);
    visible = true;
}

void progress_clear(void)
{
    if (visible)
        fputs("\r\033[K", stderr);
    visible = false;
}
