/* A progress bar on standard error. It shows only on a terminal, and only for work that lasts. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

/* `fraction` runs from 0 to 1, and is negative when the end is unknown. */
void progress_show(double fraction, const char *format, ...) __attribute__((format(printf, 2, 3)));

void progress_clear(void);

#endif
