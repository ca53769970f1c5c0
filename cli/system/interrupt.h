/* Ctrl-C and its kin ask the command to stop where that is safe. A second one ends it at once. */
#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

#include <stdbool.h>

/* Also turns a closed pipe and a file-size limit from signals into errors. */
void catch_signals(void);

/* From now on, touching a mapped page that cannot be had ends the process with a message. */
void catch_lost_pages(void);

bool interrupted(void);

/* If a signal came, ends the process by it, so that a calling shell stops too. */
void exit_if_interrupted(void);

#endif
