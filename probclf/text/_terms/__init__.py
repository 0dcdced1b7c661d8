"""Finding and counting terms, for the vectorizers and the classifier alike.

A `reader` cuts documents into batches. `counting` turns those into rows of counts and a
`tally` of their terms, some of which then get a column in a `vocabulary`.
"""
