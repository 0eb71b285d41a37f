"""The JSON API, a module for each page. A route's docstring is its documentation."""
