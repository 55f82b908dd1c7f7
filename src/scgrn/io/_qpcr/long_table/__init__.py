"""Tables with one row per reaction: generic ones, QuantStudio exports and RDML files."""
