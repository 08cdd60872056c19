"""`AutoClassifier`'s learners: the candidates, their trial on withheld labels, and the pool."""
