"""Making models of examples in the scenes themselves: on a page, or from labels."""
