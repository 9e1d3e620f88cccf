"""`report`: runs compared on one page, in plots and tables."""
