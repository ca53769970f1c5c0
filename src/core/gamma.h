/* The gamma function's relatives, for positive arguments. */
#ifndef BMX_GAMMA_H
#define BMX_GAMMA_H

double bmx_digamma(double x);

double bmx_log_gamma(double x);

/* log(Gamma(x + h) / (Gamma(x) x^h)), which tends to 0 as x grows. */
double bmx_log_gamma_ratio(double x, double h);

#endif
