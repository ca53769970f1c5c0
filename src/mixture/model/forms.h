/* The table of covariance forms. */
#ifndef BMX_MIXTURE_FORMS_H
#define BMX_MIXTURE_FORMS_H

#include "bellmix/model.h"
#include "mixture/model/constraints.h"

enum { BMX_N_LAYOUTS = BMX_SPHERICAL + 1 };

typedef struct {
    const char *name;
    const char *code; /* as in bmx_form_info */
    bmx_covariance layout;
    bmx_constraint *constrain; /* null if the form is all that its layout can hold */
} bmx_form_entry;

/* Whether all the components have one covariance. */
static inline bool bmx_shares_covariance(const bmx_form_entry *form)
{
    return form->code[0] != 'V' && form->code[1] != 'V' && form->code[2] != 'V';
}

/* Whether each component's own rows must determine more of a matrix than its volume. */
static inline bool bmx_has_own_matrices(const bmx_form_entry *form)
{
    return form->layout == BMX_FULL && (form->code[1] == 'V' || form->code[2] == 'V');
}

/* Null, with a message, if there is no such form. */
const bmx_form_entry *bmx_find_form(bmx_form form);

const char *bmx_form_name(bmx_form form);

bmx_form bmx_form_number(const bmx_form_entry *form);

/* Inside the library and in its files, each number of factors makes a form of its own. */
enum { BMX_PER_FACTOR = 256 };

/* Those of other forms are 0. */
static inline size_t bmx_n_factors(const bmx_form_entry *form)
{
    return bmx_form_number(form) / BMX_PER_FACTOR;
}

/* The form as callers know it. */
static inline bmx_form bmx_public_form(bmx_form form)
{
    return form % BMX_PER_FACTOR;
}

/* Joins a caller's form and number of factors, which must suit each other and be below `limit`. */
bmx_status bmx_join_factors(bmx_form *form, size_t n_factors, size_t limit);

/* The bit 1 << layout for each form whose own bit is set. */
unsigned bmx_layouts_of(unsigned forms);

/* The free parameters of a whole mixture, less those frozen. */
size_t bmx_count_parameters(const bmx_form_entry *form, size_t k, size_t d, unsigned freeze,
                            const uint8_t *freeze_each);

/* Refuses an unknown form, and sizes that are 0 or past the limits. */
bmx_status bmx_check_shape(bmx_form form, size_t k, size_t d);

/* The same where only a layout will do. */
bmx_status bmx_check_layout(bmx_covariance layout, size_t k, size_t d);

#endif
