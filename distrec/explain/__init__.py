"""Why an object was found, doubted or missed."""
