"""From a request and a table to the rows, classes and weights of a fit."""
