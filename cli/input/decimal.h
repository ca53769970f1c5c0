/* Plain decimal notation to float64, correctly rounded. */
#ifndef CLI_DECIMAL_H
#define CLI_DECIMAL_H

#include "input/span.h"

/* Reads a span that is all of the form -12.5e-3, with `mark` in place of the point, and multiplies
 * it by 10 to the `shift`. A number too large for float64 becomes infinite. */
bool parse_decimal(text_span span, char mark, int shift, double *value);

#endif
