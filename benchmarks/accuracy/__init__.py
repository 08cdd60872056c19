"""How often the labels are right: the paper's Table 1, further sets, and Fashion-MNIST."""
