/* Telling a component that has collapsed from one that is merely tight. See docs/select.md. */
#ifndef BMX_SELECT_COLLAPSE_H
#define BMX_SELECT_COLLAPSE_H

#include "mixture/select/rule.h"

/* Sets the trial's flaw and column. With `thorough`, a doubt is settled by more iterations;
 * without, it goes in the trial's favour. */
bmx_status bmx_judge(const bmx_rule *rule, bmx_fitter *fitter, bool thorough, bmx_trial *trial);

#endif
