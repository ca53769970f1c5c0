/* What the command needs to know of its terminal, and a clock to pace what it shows there. */
#ifndef CLI_TERMINAL_H
#define CLI_TERMINAL_H

#include <stdbool.h>

/* Whether standard output is one. */
bool output_is_terminal(void);

/* The width of standard error, or 0 if it is no terminal. */
int terminal_width(void);

double steady_seconds(void);

#endif
