"""Time srmgate and its peers side by side, and print the ratios.

`parts` holds what is measured, and `programs` what the parts start in processes of their own.
To add a row, yield a `Sample` from a part. To add a part, name its module in `parts.PARTS`.
"""
