"""Generic tables of cells x genes or genes x cells."""
