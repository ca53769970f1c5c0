#include "system/terminal.h"

#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

enum { DEFAULT_WIDTH = 80 };

bool output_is_terminal(void)
{
    static _Thread_local int known = -1; /* this is asked for each cell */
    if (known < 0)
        known = isatty(STDOUT_FILENO);
    return known;
}

int terminal_width(void)
{
    struct winsize size;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0)
        return 0;
    return size.ws_col ? size.ws_col : DEFAULT_WIDTH;
}

double steady_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
