"""Downloads, converts and runs the models. Nothing here knows what a criterion is."""
