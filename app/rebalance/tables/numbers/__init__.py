"""The arithmetic of number columns: reading them as floats, their moments, their digits, and blending them."""
