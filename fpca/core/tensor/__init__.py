"""The filtered tensor, which does for the orders from 3 up what the filtered moment does for 2."""
