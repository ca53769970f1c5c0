/* Doubts about a table with no header and nothing but whole numbers and commas. */
#ifndef CLI_COMMAS_H
#define CLI_COMMAS_H

#include "input/text/preview.h"

/* Refuses rows from `body` on whose commas are likely to be decimal marks, and notes those whose
 * commas could be. */
bool check_commas(const char *name, const preview *view, size_t body);

#endif
