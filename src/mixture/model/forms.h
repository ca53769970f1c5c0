/* The table of covariance forms. */
#ifndef BMX_MIXTURE_FORMS_H
#define BMX_MIXTURE_FORMS_H

#include "bellmix/model.h"

/* Without its two functions, a form is all that its layout can hold. */
typedef struct {
    const char *name;
    bmx_covariance layout;
    size_t (*n_parameters)(size_t k, size_t d);
    /* The model arrives with its weights, and with each scatter matrix over its count as the
     * covariance. Replaces those, before they are factored, by the likeliest that are allowed. */
    void (*constrain)(bmx_model *model);
} bmx_form_entry;

/* Null, with a message, if there is no such form. */
const bmx_form_entry *bmx_find_form(bmx_form form);

const char *bmx_form_name(bmx_form form);

/* The bit 1 << layout for each form whose own bit is set. */
unsigned bmx_layouts_of(unsigned forms);

/* The free parameters of a whole mixture, less those frozen. */
size_t bmx_count_parameters(const bmx_form_entry *form, size_t k, size_t d, unsigned freeze);

/* Refuses an unknown form, and sizes that are 0 or past the limits. */
bmx_status bmx_check_shape(bmx_form form, size_t k, size_t d);

#endif
