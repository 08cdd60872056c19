"""The kernel check against a tuned RBF SVM, and the experiments of Huang and Lin's appendix."""
