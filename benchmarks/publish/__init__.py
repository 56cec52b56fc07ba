"""Every table of figures in the manual. A page names each by its module here and the function that measures it."""
