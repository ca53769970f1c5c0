#include "values.h"

#include <string.h>

SEXP member(SEXP list, const char *name)
{
    SEXP names = TYPEOF(list) == VECSXP ? Rf_getAttrib(list, R_NamesSymbol) : R_NilValue;
    for (R_xlen_t i = 0; i < Rf_xlength(names); i++)
        if (strcmp(CHAR(STRING_ELT(names, i)), name) == 0)
            return VECTOR_ELT(list, i);
    return R_NilValue;
}

static SEXP typed(SEXP list, const char *name, SEXPTYPE type, size_t count)
{
    SEXP value = member(list, name);
    if ((SEXPTYPE)TYPEOF(value) != type || (size_t)Rf_xlength(value) != count)
        Rf_errorcall(R_NilValue, "`%s` must have type %s and length %.0f, not %s and %.0f", name,
                     Rf_type2char(type), (double)count, Rf_type2char(TYPEOF(value)),
                     (double)Rf_xlength(value));
    return value;
}

const double *doubles(SEXP list, const char *name, size_t count)
{
    return REAL_RO(typed(list, name, REALSXP, count));
}

const double *optional_doubles(SEXP list, const char *name, size_t count)
{
    return Rf_isNull(member(list, name)) ? NULL : doubles(list, name, count);
}

double number(SEXP list, const char *name, double otherwise)
{
    const double *value = optional_doubles(list, name, 1);
    return value ? *value : otherwise;
}

const char *string(SEXP list, const char *name)
{
    return Rf_translateChar(STRING_ELT(typed(list, name, STRSXP, 1), 0));
}

const char *const *optional_strings(SEXP list, const char *name, size_t count)
{
    if (Rf_isNull(member(list, name)))
        return NULL;
    SEXP value = typed(list, name, STRSXP, count);
    const char **strings = (const char **)R_alloc(count, sizeof *strings);
    for (size_t i = 0; i < count; i++)
        strings[i] = Rf_translateCharUTF8(STRING_ELT(value, (R_xlen_t)i));
    return strings;
}

bool flag(SEXP list, const char *name)
{
    return Rf_asLogical(member(list, name)) == TRUE;
}

const size_t *sizes(SEXP list, const char *name, size_t *count)
{
    *count = (size_t)Rf_xlength(member(list, name));
    const double *values = doubles(list, name, *count);
    size_t *whole = (size_t *)R_alloc(*count, sizeof *whole);
    for (size_t i = 0; i < *count; i++)
        whole[i] = (size_t)values[i];
    return whole;
}

size_t extent(SEXP list, const char *name, int axis)
{
    SEXP shape = Rf_getAttrib(member(list, name), R_DimSymbol);
    return axis < Rf_length(shape) ? (size_t)INTEGER_ELT(shape, axis) : 0;
}

/* A record is a pairlist with a spare cell at its head. */
SEXP new_record(void)
{
    return Rf_cons(R_NilValue, R_NilValue);
}

SEXP record_as_list(SEXP record)
{
    return Rf_PairToVectorList(CDR(record));
}

SEXP add(SEXP record, const char *name, SEXP value)
{
    SEXP cell = Rf_cons(value, R_NilValue);
    SETCDR(Rf_lastElt(record), cell);
    SET_TAG(cell, Rf_install(name));
    return value;
}

SEXP add_number(SEXP record, const char *name, double value)
{
    return add(record, name, Rf_ScalarReal(ISNAN(value) ? NA_REAL : value));
}

SEXP add_flag(SEXP record, const char *name, bool value)
{
    return add(record, name, Rf_ScalarLogical(value));
}

SEXP add_strings(SEXP record, const char *name, const char *const *strings, size_t count)
{
    SEXP value = add(record, name, strings ? Rf_allocVector(STRSXP, (R_xlen_t)count) : R_NilValue);
    for (size_t i = 0; strings && i < count; i++)
        SET_STRING_ELT(value, (R_xlen_t)i, Rf_mkCharCE(strings[i], CE_UTF8));
    return value;
}

SEXP add_doubles(SEXP record, const char *name, const double *values, size_t count)
{
    SEXP value = add(record, name, values ? Rf_allocVector(REALSXP, (R_xlen_t)count) : R_NilValue);
    if (values && count)
        memcpy(REAL(value), values, count * sizeof *values);
    return value;
}

SEXP add_array(SEXP record, const char *name, const double *values, size_t n_axes,
               const size_t *shape)
{
    SEXP reversed = PROTECT(Rf_allocVector(INTSXP, (R_xlen_t)n_axes));
    size_t count = 1;
    for (size_t axis = 0; axis < n_axes; axis++) {
        INTEGER(reversed)[n_axes - 1 - axis] = (int)shape[axis];
        count *= shape[axis];
    }
    SEXP value = add_doubles(record, name, values, count);
    if (values && n_axes > 1)
        Rf_setAttrib(value, R_DimSymbol, reversed);
    UNPROTECT(1);
    return value;
}

double *add_space(SEXP record, const char *name, size_t count)
{
    return REAL(add(record, name, Rf_allocVector(REALSXP, (R_xlen_t)count)));
}
