"""scikit-learn's interface: one base class, and an estimator for each way of fitting."""
