"""`TextClassifier`.

A `recipe` says what to count. `training` reads documents into a `corpus`, which merges:
the counts of each view, and a `sample` of the documents. From those come the `mixture` of
naive Bayes and `logistic` scores, and then `scoring` and the `evidence` of each word.
"""
