/* Errors and notes, on standard error. A function that returns false has said why. */
#ifndef CLI_MESSAGE_H
#define CLI_MESSAGE_H

#include "bellmix/status.h"

void print_message(const char *label, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* A macro, so that analysers see that it yields false. */
#define fail(...) (print_message("error", __VA_ARGS__), false)

#define note(...) print_message("note", __VA_ARGS__)

/* A note that is printed even after Ctrl-C, which silences the others. */
#define last_note(...) print_message(NULL, __VA_ARGS__)

bool error_was_reported(void);

/* The bytes before the first that is a control character or not UTF-8. Users' text may be in any
 * encoding, and must not steer a terminal. */
size_t printable_size(const char *text, size_t size);

/* Reports a library call that failed, after `subject` unless that is null. */
bool succeeded(bmx_status status, const char *subject);

/* "s", or "" for a count of one. */
const char *plural(size_t count);

/* Builds "a, b, c and 5 more" for a message. Starts as all zero. */
typedef struct {
    char text[400];
    size_t count;
    size_t n_shown, shown_size;
} name_list;

void name_list_add(name_list *list, const char *name);
void name_list_add_number(name_list *list, size_t number);

#endif
