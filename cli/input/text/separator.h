/* Finding what separates a text table's cells. */
#ifndef CLI_SEPARATOR_H
#define CLI_SEPARATOR_H

#include "input/text/preview.h"

/* Previews the text under the separator that was given, or else the one that makes the best table
 * of it. Free the preview whether or not this succeeds. */
bool preview_best(preview *best, lines *text, const dialect *given);

#endif
