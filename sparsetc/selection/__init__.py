"""Leave-one-out, stacking and calibration: arrays in, arrays out."""
