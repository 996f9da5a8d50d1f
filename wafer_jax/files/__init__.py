"""Opening what users hand over: folders, archives, text, tables and pickled data frames."""
