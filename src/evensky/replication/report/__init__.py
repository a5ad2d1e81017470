"""The tables, the PDF report and its HTML twin. Their text is plain, and each format escapes it."""
