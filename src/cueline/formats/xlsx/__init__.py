"""Excel workbooks as tables. Only `sheets` needs the extra `xlsx`."""
