"""Tables, curves and pictures from runs."""
