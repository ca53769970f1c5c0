/* Telling a component that has collapsed from one that is merely tight. See docs/select.md. */
#ifndef BMX_SEARCH_COLLAPSE_H
#define BMX_SEARCH_COLLAPSE_H

#include "mixture/search/limits.h"

/* Sets the trial's flaw and column. With `thorough`, a doubt is settled by more iterations;
 * without, it goes in the trial's favour. */
bmx_status bmx_judge(const bmx_limits *limits, const bmx_job *job, bool thorough, bmx_trial *trial);

#endif
